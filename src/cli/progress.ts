import { clearLine, cursorTo } from 'node:readline';
import cliProgress from 'cli-progress';
import type { RunEvent } from '../core/events.js';
import { formatCount } from '../core/units.js';
import { duration } from './text.js';

/** The one line that a terminal shows while rows move. */
export class Progress {
  private readonly bar = new cliProgress.SingleBar(
    { format: '{bar} {status}', barsize: 20, clearOnComplete: true, linewrap: true, gracefulExit: false },
    cliProgress.Presets.shades_classic,
  );
  private expected: number | undefined;
  private started = 0;

  event(event: RunEvent): void {
    if (event.type === 'planned') {
      this.expected = event.plan.volume.rows;
      this.started = performance.now();
      this.bar.stop();
      this.bar.start(100, 0, { status: this.status(0) });
    } else if (event.type === 'progress') {
      this.bar.update(this.percent(event.rows), { status: this.status(event.rows) });
    } else if (event.type === 'publishing') {
      this.bar.update(100, { status: 'publishing' });
    }
  }

  /** Makes room for a message. The bar returns with its next change. */
  clearLine(): void {
    cursorTo(process.stderr, 0);
    clearLine(process.stderr, 0);
  }

  stop(): void {
    this.bar.stop();
  }

  /** The total is an estimate, so only publishing is 100. */
  private percent(rows: number): number {
    return this.expected ? Math.min(Math.floor((100 * rows) / this.expected), 99) : 0;
  }

  private status(rows: number): string {
    const rate = rows / Math.max((performance.now() - this.started) / 1000, 0.001);
    const left = this.expected && rate > 0 && rows <= this.expected ? duration((this.expected - rows) / rate) : '?';
    const share = this.expected ? `${this.percent(rows)}%  ` : '';
    return `${share}${formatCount(rows)} rows  ${formatCount(rate)} rows/s  ${left} left`;
  }
}
