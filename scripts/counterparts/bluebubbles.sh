from_pypi bluebubbles httpx==0.28.1 pydantic==2.14.4
# Only its client is used, so the framework that it plugs into stays out.
if ! compgen -G "$cache/bluebubbles/lib/*/site-packages/elizaos_plugin_bluebubbles" >/dev/null; then
  [ -f "$cache/bluebubbles/installed" ] || wait $!
  uv_install "$cache/bluebubbles" --no-deps elizaos-plugin-bluebubbles==2.0.0a5
fi
