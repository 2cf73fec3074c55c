import { once } from "node:events";
import { build } from "esbuild";
import express from "express";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { findProgram, needs } from "../support/needs.js";
import { startExample } from "./start.js";
import { EXPECTED, PROTOCOLS } from "./tour.js";

const OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];

describe.runIf(needs("chromium"))("the client in a page of another origin", () => {
  let site, kettle, browser, page;
  const open = (host) => page.goto(`http://${host}:${site.address().port}/?server=${kettle.url}`);

  beforeAll(async () => {
    // For a browser, a node: import fails the build.
    const entryPoints = { bundle: "examples/browser/page.js", tour: "test/runtimes/tour.js" };
    await build({
      entryPoints,
      bundle: true,
      format: "esm",
      outdir: "build/browser",
      tsconfigRaw: {},
      logLevel: "error",
    });
    site = express().use(express.static("examples/browser"), express.static("build/browser")).listen(0, "127.0.0.1");
    await once(site, "listening");
    const env = { ORIGIN: `http://127.0.0.1:${site.address().port}` };
    kettle = await startExample([process.execPath, "examples/express.js"], { env });
    browser = await chromium.launch({ executablePath: findProgram("chromium"), args: OFFLINE });
    page = await browser.newPage();
    page.on("dialog", (dialog) => dialog.accept("green"));
  });
  afterAll(() => Promise.all([browser?.close(), kettle?.stop(), site?.close()]));

  test("the example shows progress and asks its question", async () => {
    await open("127.0.0.1");
    await page.click("#make");
    await expect.poll(() => page.textContent("output")).toBe("Poured green");
    expect(await page.getAttribute("progress", "value")).toBe("1");
  });

  test.each(PROTOCOLS)("protocol %s streams, listens, answers and cancels", async (protocol) => {
    await open("127.0.0.1");
    const script = `import("/tour.js").then(({ tour }) => tour("${kettle.url}", "${protocol}"))`;
    expect(await page.evaluate(script)).toEqual(EXPECTED);
  });
});
