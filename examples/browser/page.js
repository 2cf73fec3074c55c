// A page that calls examples/express.js, on another origin:
//   npx esbuild bundle=examples/browser/page.js --bundle --format=esm --tsconfig-raw={} \
//     --log-override:ignored-bare-import=silent \
//     --outdir=examples/browser --servedir=examples/browser --serve=127.0.0.1:8080
import { createClient } from "mcp-millrace/client";

const url = new URLSearchParams(location.search).get("server") ?? "http://127.0.0.1:3000/mcp";
const bar = document.querySelector("progress");
const output = document.querySelector("output");

const client = createClient(url, {
  onElicit({ message }) {
    const answer = prompt(message);
    return answer === null ? { action: "cancel" } : { action: "accept", content: { answer } };
  },
});

document.querySelector("#make").onclick = async () => {
  const stop = new AbortController();
  const { signal } = stop;
  const onProgress = ({ progress, total }) => (bar.value = progress / total);
  document.querySelector("#stop").onclick = () => stop.abort();
  try {
    await client.callTool("boil", { seconds: 1 }, { signal, onProgress });
    const { content } = await client.callTool("pour", {}, { signal });
    output.textContent = content[0].text;
  } catch (error) {
    output.textContent = signal.aborted ? "Stopped" : error.message;
  }
};
