// The other implementations. Each has `install()`, and `variants(installed)`, which lists the ways to run it:
//   revision     what it speaks
//   lacks        the features that it cannot do, and so is not asked for
//   serve()      starts its fixture server
//   check(url, features)   runs its client, and resolves with { revision, outcomes }
import { connectLegacy, HTTP_CALLERS } from "../test/matrix/callers.js";
import { startFixture, startServer } from "../test/matrix/processes.js";
import { buildGo, buildSpring, here, installPackages, installPython, run } from "./install.js";
import { loaderFor } from "./node/load.js";
import { checkWith } from "./outcomes.js";

const MODERN = "2026-07-28";
const LEGACY = "2025-11-25";

/** Runs a client in another language, whose last line is its report. */
async function reportOf(command, args) {
  const output = await run(command, args, { timeout: 180_000 });
  return JSON.parse(output.split("\n").findLast((line) => line.startsWith("{")));
}

function earlyRelease(revision, transport) {
  const release = `sdk-${revision}`;
  const connect = (url) =>
    connectLegacy(transport, transport === "sse" ? new URL("sse", url) : url, loaderFor(release));
  return {
    revision,
    // Elicitation came with 2025-06-18.
    lacks: ["two questions"],
    serve: () => startServer(process.execPath, [here("node", "server.js"), release, transport]),
    check: (url, features) => checkWith(() => connect(url), features),
  };
}

function currentRelease(revision, caller, server) {
  return {
    revision,
    serve: () => startFixture(server, "http"),
    check: (url, features) => checkWith(() => HTTP_CALLERS[caller]({ url }), features),
  };
}

export const PEERS = {
  typescript: {
    install: () => installPackages(here("node")),
    variants: () => ({
      "TypeScript 2.6": currentRelease(MODERN, "2026 HTTP", "official-modern"),
      "TypeScript 1.32": currentRelease(LEGACY, "2025 HTTP", "official-legacy"),
      "TypeScript 1.12": earlyRelease("2025-03-26", "http"),
      "TypeScript 1.9": earlyRelease("2024-11-05", "sse"),
    }),
  },

  python: {
    install: () => installPython(),
    variants(python) {
      const serve = (path) => () => startServer(python, [here("python", "server.py"), path]);
      const check = (revision) => (url, features) =>
        reportOf(python, [here("python", "client.py"), url, revision, ...features]);
      return {
        "Python 2.3": { revision: MODERN, serve: serve("/mcp"), check: check(MODERN) },
        "Python 2.3 mounted at /": { revision: MODERN, serve: serve("/") },
        "Python 2.3 in legacy mode": { revision: LEGACY, check: check(LEGACY) },
      };
    },
  },

  go: {
    install: () => buildGo(),
    variants(binary) {
      const speaking = (revision) => ({
        revision,
        serve: () => startServer(binary, ["server", revision]),
        check: (url, features) => reportOf(binary, ["client", url, revision, ...features]),
      });
      return { "Go 1.8": speaking(MODERN), "Go 1.8 with sessions": speaking(LEGACY) };
    },
  },

  spring: {
    install: buildSpring,
    variants(classPath) {
      const java = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8", "-cp", classPath];
      const as = (profile) => [...java, "peer.Peer", `--spring.profiles.active=${profile}`];
      function check(url, features) {
        const { origin, pathname } = new URL(url);
        return reportOf("java", [...as("client"), `--origin=${origin}`, `--endpoint=${pathname}`, ...features]);
      }
      // Its SDK neither sends nor acts on a cancellation, and its tool annotations cannot declare a header.
      const lacks = ["cancel", "mirrored header"];
      return { "Spring AI 2.0": { revision: LEGACY, lacks, serve: () => startServer("java", as("server")), check } };
    },
  },
};
