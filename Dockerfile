ARG BUILD_IMAGE=node:26-slim
# It needs node on PATH, and a shell for the labeler's alias and the preflight Job.
ARG RUNTIME_IMAGE=node:26-slim

FROM ${BUILD_IMAGE} AS build
WORKDIR /build
COPY package.json package-lock.json ./
RUN npm ci --include=dev --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build -- --without-sandbox

FROM ${RUNTIME_IMAGE}
LABEL org.opencontainers.image.title="Outrigger" \
      org.opencontainers.image.description="A Kubernetes cloud controller manager for Outscale and AWS" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY LICENSE package.json /opt/outrigger/
COPY --from=build /build/dist /opt/outrigger/dist

# Manifests written for the Go controllers call these paths, and Outscale's mount a profile at /root/.osc.
RUN for name in outrigger osc-cloud-controller-manager aws-cloud-controller-manager; do \
      ln -s /opt/outrigger/dist/outrigger.js "/bin/$name" || exit 1; \
    done \
    && printf '#!/bin/sh\nexec /bin/outrigger label-node "$@"\n' > /bin/osc-labeler \
    && chmod -R a+rX /opt/outrigger \
    && chmod 755 /bin/osc-labeler /root
# One arena for malloc, in place of one for each thread, saves memory.
ENV HOME=/root NODE_ENV=production MALLOC_ARENA_MAX=1

# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
EXPOSE 10258
ENTRYPOINT ["/bin/outrigger"]
