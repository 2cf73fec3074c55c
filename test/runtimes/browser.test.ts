import { readFileSync } from "node:fs";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { findProgram, needs } from "../support/needs.js";
import { startExample } from "./start.js";
import { EXPECTED, PROTOCOLS } from "./tour.js";

const OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];

/** Runs the command at the top of the example, on a free port and with the tour beside the page. */
function startSite() {
  const [, command] = /npx esbuild (.*?):8080/s.exec(readFileSync("examples/browser/page.js", "utf8"));
  const args = [...`${command}:0`.split(/ \\\n\/\/ +| /), "tour=test/runtimes/tour.js", "--color=false"];
  return startExample(["node_modules/.bin/esbuild", ...args], { prints: /http:\/\/127\.0\.0\.1:\d+(?=\/)/ });
}

describe.runIf(needs("chromium"))("the client in a page of another origin", () => {
  let site, kettle, browser, page;
  const open = () => page.goto(`${site.url}/?server=${kettle.url}`);

  beforeAll(async () => {
    site = await startSite();
    const env = { ORIGIN: site.url };
    kettle = await startExample([process.execPath, "examples/express.js"], { env });
    browser = await chromium.launch({ executablePath: findProgram("chromium"), args: OFFLINE });
    page = await browser.newPage();
    page.on("dialog", (dialog) => dialog.accept("green"));
  });
  afterAll(() => Promise.all([browser?.close(), kettle?.stop(), site?.stop()]));

  test("the example shows progress and asks its question", async () => {
    await open();
    await page.click("#make");
    await expect.poll(() => page.textContent("output")).toBe("Poured green");
    expect(await page.getAttribute("progress", "value")).toBe("1");
  });

  test.each(PROTOCOLS)("protocol %s streams, listens, answers and cancels", async (protocol) => {
    await open();
    const script = `import("/tour.js").then(({ tour }) => tour("${kettle.url}", "${protocol}"))`;
    expect(await page.evaluate(script)).toEqual(EXPECTED);
  });
});
