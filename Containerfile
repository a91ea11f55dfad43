FROM debian:12-slim AS build
COPY . /source
RUN /source/scripts/package /package

FROM debian:12-slim
COPY --from=build /package /package
RUN useradd --system --uid 847 --user-group --home-dir /nonexistent postern \
  && apt-get update \
  && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends /package/*.deb \
  && rm -rf /package /var/lib/apt/lists/* \
  && install -d -o postern -g postern -m 0700 /var/lib/postern

# By number, so that an orchestrator can tell that it is not root.
USER 847
ENV POSTERN_DATA=/var/lib/postern POSTERN_LISTEN=0.0.0.0:8470
VOLUME /var/lib/postern
EXPOSE 8470
HEALTHCHECK CMD ["postern", "api", "/healthz"]
ENTRYPOINT ["postern"]
CMD ["serve"]
