import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

const executablePath = (process.env.PATH ?? '')
  .split(delimiter)
  .flatMap((folder) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(folder, name)))
  .find(existsSync);

export const withoutChromium = executablePath === undefined ? 'chromium is not installed' : false;

/** A page that closes with the tap test `t`. `faults` gathers its errors, and any request to another origin. */
export async function openPage(t, origin, options = {}) {
  const { chromium } = await import('playwright-core');
  const browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
  t.teardown(() => browser.close());
  const page = await browser.newPage({ baseURL: origin, viewport: { width: 1280, height: 860 }, ...options });
  page.setDefaultTimeout(60_000);
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  // The browser logs each refused request, which the page shows in its own way. Breaches of the policy are logged too.
  page.on(
    'console',
    (line) => line.type() === 'error' && !line.text().startsWith('Failed to load') && faults.push(line.text()),
  );
  page.on('request', (request) => new URL(request.url()).origin !== origin && faults.push(request.url()));
  return { page, faults };
}
