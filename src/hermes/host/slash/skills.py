from hermes.core.language import Verbatim
from hermes.core.text import one_line
from hermes.host.session import Session
from hermes.host.slash.table import Outcome, slash


@slash("skills", "reload-skills")
async def list_skills(session: Session, argument: str) -> Outcome:
    """List the skills. Use one with /NAME [INSTRUCTION]."""
    skills = sorted(session.skills().offered(), key=lambda skill: skill.name)
    return (
        Verbatim("\n".join(f"/{each.name}  {one_line(each.description, 100)}" for each in skills))
        or "There are no skills."
    )
