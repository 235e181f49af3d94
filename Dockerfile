FROM node:22-bookworm-slim AS build
WORKDIR /source
COPY . .
RUN npm pack --pack-destination /tmp

FROM node:22-bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends python3 python3-venv procps bubblewrap \
  && rm -rf /var/lib/apt/lists/*
RUN --mount=from=build,source=/tmp,target=/built npm install --global /built/skillops-*.tgz && install -d -o node /data
USER node
WORKDIR /data
ENV SKILLOPS_HOST=0.0.0.0 SKILLOPS_DATA_DIR=/data SKILLOPS_SKILLS_DIR=/skills
VOLUME /data
EXPOSE 3000
HEALTHCHECK CMD ["node", "-e", "fetch('http://127.0.0.1:3000/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
CMD ["skillops", "serve"]
