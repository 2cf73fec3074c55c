// Usage: node main.js <millrace|official-modern|official-legacy> <http|sse|stdio>
const [name, transport] = process.argv.slice(2);
const { start } = await import(`./${name}.js`);
const url = await start(transport);
if (url) console.log(url);
