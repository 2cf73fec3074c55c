// node examples/express.js
import cors from "cors";
import express from "express";
import { createListener } from "mcp-millrace/node";
import { createKettle } from "./kettle.js";

const { PORT = 3000, ORIGIN = "http://127.0.0.1:8080" } = process.env;

// An MCP App is a tool that names a ui:// resource. The host shows that page beside the tool's result.
const APP = "text/html;profile=mcp-app";
const PANEL = "ui://kettle/panel.html";
const kettle = createKettle({ capabilities: { extensions: { "io.modelcontextprotocol/ui": {} } } });
kettle.resource(PANEL, { mimeType: APP }, () => "<!doctype html><title>Kettle</title><h1>Time for tea</h1>");
kettle.tool("panel", { description: "Show the panel", _meta: { ui: { resourceUri: PANEL } } }, () => "Time for tea");

const app = express();
app.use(cors());
app.use(express.json({ limit: "16mb" })); // Its default, 100 kB, is too small for many calls.
// cors() lets any page ask. Only pages of the origins listed here get to call.
app.use(createListener(kettle, { allowedHosts: ["localhost", "127.0.0.1"], allowedOrigins: [ORIGIN] }));

const http = app.listen(PORT, "127.0.0.1", (error) => {
  if (error) throw error;
  console.log(`http://127.0.0.1:${http.address().port}/mcp`);
});
