/** What the harness asks of a program. Each takes the settings that apply to it. */
export const settings = { tools: 20, ...JSON.parse(process.argv[2]) };
export const [port] = settings.ports ?? [];
export const hostname = "127.0.0.1";
