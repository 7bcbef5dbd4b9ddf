// Usage: node show-spots.js URL CALL...
// Prints the rows that the page's Spots view has for each call.

import { launchBrowser } from "./rig.js";

const [url, ...calls] = process.argv.slice(2);
const browser = await launchBrowser();
try {
  const page = await browser.newPage();
  await page.goto(url);
  await page.click("#show-spots");
  for (const call of calls) {
    await page.fill("#spot-call", call);
    await page.getByText("from 1 stations").waitFor();
    console.log(await page.locator("#spot-rows tr", { hasText: call }).first().innerText());
  }
} finally {
  await browser.close();
}
