// Usage: node show-doppler.js URL DAY MINUTE...
// Prints what the page's Doppler view says of that day, and then with the pointer on each minute.

import { launchBrowser } from "./rig.js";

const [url, day, ...minutes] = process.argv.slice(2);
const browser = await launchBrowser();
try {
  const page = await browser.newPage({ viewport: { width: 1600, height: 800 } });
  const reading = page.locator("#doppler-reading");
  await page.goto(url);
  await page.click("#show-doppler");
  await reading.getByText("minutes recorded").waitFor();
  const earlier = await reading.innerText();
  await page.selectOption("#doppler-day", day);
  await reading.filter({ hasNotText: earlier }).waitFor();
  console.log(await reading.innerText());
  const { x, y, width } = await page.locator("#doppler-plot").boundingBox();
  for (const minute of minutes) {
    await page.mouse.move(x + 40 + ((width - 56) * (Number(minute) + 0.5)) / 1440, y + 100);
    console.log(await reading.innerText());
  }
} finally {
  await browser.close();
}
