# Tested: these commands, outside a container. Not tested: building or running the image.
FROM node:26-slim AS build
WORKDIR /source
COPY . .
RUN npm ci && npm prune --omit=dev --ignore-scripts

FROM node:26-slim
WORKDIR /opt/millrace
COPY --from=build /source/package.json ./
COPY --from=build /source/bin bin
COPY --from=build /source/dist dist
COPY --from=build /source/node_modules node_modules
RUN ln -s /opt/millrace/bin/millrace.cjs /usr/local/bin/millrace && install -d -o node -g node -m 700 /var/lib/millrace

# The broker refuses this host until it is given --auth scram, or --allow-anonymous:
#   docker run -p 127.0.0.1:9092:9092 -v millrace:/var/lib/millrace IMAGE start --advertise localhost --allow-anonymous
ENV MILLRACE_HOST=0.0.0.0 MILLRACE_DATA_DIR=/var/lib/millrace
USER 1000:1000
VOLUME /var/lib/millrace
EXPOSE 9092 9644
ENTRYPOINT ["millrace"]
CMD ["start"]
