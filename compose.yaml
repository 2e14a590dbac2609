# docker compose run --rm hermes [ARGUMENTS]
services:
  hermes:
    build:
      context: .
      args:
        EXTRAS: ${HERMES_EXTRAS:-}
    image: hermes-runtime
    stdin_open: true
    tty: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    volumes:
      - data:/data
      - workspace:/workspace
      - home:/home/hermes

volumes:
  data:
  workspace:
  home:
