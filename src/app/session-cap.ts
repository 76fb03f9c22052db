/** Enough for a few small tables at a time, or two large ones. */
export const DEFAULT_CAP = 20;

/** The sessions that the tables of one run share. Those that wait are served in turn. */
export class SessionCap {
  private readonly waiting: (() => boolean)[] = [];
  private free: number;

  constructor(private readonly most: number) {
    this.free = most;
  }

  /** Waits for as many as are wanted, or all that there are, and gives their number. */
  take(wanted: number): Promise<number> {
    const count = Math.min(wanted, this.most);
    return new Promise((resolve) => {
      this.waiting.push(() => {
        if (count > this.free) return false;
        this.free -= count;
        resolve(count);
        return true;
      });
      this.give(0);
    });
  }

  give(count: number): void {
    this.free += count;
    while (this.waiting[0]?.()) this.waiting.shift();
  }
}
