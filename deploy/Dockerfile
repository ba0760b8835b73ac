# From the checkout's root, after scripts/package:
#   docker build --file deploy/Dockerfile --tag weir:0.1.0 .
FROM debian:12-slim AS unpacked
ADD dist/weir-*.tar.gz /unpacked/
# This fails if dist/ holds more than one package.
RUN mv --no-target-directory /unpacked/weir-* /opt/weir

FROM debian:12-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates tzdata \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --home-dir /var/lib/weir --create-home weir
COPY --from=unpacked /opt/weir /opt/weir
ENV PATH=/opt/weir/bin:$PATH
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/weir
EXPOSE 6121 6123 8081 9249
ENTRYPOINT ["weir"]
CMD ["--help"]
