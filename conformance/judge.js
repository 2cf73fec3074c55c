// The suite's summary can tick a scenario that checked nothing, so we judge its checks.json files.
import { readdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";

/** One verdict for each scenario whose results are under the folder. */
export async function judge(folder) {
  const files = (await readdir(folder, { recursive: true })).filter((path) => path.endsWith("checks.json")).sort();
  return Promise.all(
    files.map(async (file) => {
      const checks = JSON.parse(await readFile(join(folder, file), "utf8"));
      const problems = checks
        .filter(({ status }) => status === "FAILURE" || status === "WARNING")
        .map(({ status, id, errorMessage, description }) => `${status} ${id}: ${errorMessage ?? description}`);
      if (!checks.some(({ status }) => status === "SUCCESS")) problems.push("no check succeeded");
      const scenario = dirname(file)
        .replaceAll("\\", "/")
        .replace(/-\d{4}-\d\d-\d\dT[\d-]+Z$/, "");
      return { scenario, problems };
    }),
  );
}
