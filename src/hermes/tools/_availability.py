from hermes.core.profile import Profile


def unless_static(profile: Profile) -> str | None:
    is_static = profile.config.terminal.backend == "static"
    return "terminal.backend is static, which allows no commands and no writes." if is_static else None
