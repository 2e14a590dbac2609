from hermes.core.config.section import Section


class SkillsConfig(Section, frozen=True):
    inherit: bool = True
    """Let a named profile read the default profile's skills."""
