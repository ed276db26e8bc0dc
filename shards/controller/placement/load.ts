/** How many of some set of partitions each node holds, and how many it is the preferred leader of. */
export class Load {
  private readonly replicaCounts: Map<number, number>;
  private readonly leaderCounts: Map<number, number>;

  constructor(original?: Load) {
    this.replicaCounts = new Map(original?.replicaCounts);
    this.leaderCounts = new Map(original?.leaderCounts);
  }

  static of(targets: readonly (readonly number[])[]): Load {
    const load = new Load();
    for (const target of targets) load.add(target);
    return load;
  }

  replicas(node: number): number {
    return this.replicaCounts.get(node) ?? 0;
  }

  leaders(node: number): number {
    return this.leaderCounts.get(node) ?? 0;
  }

  add(target: readonly number[]): void {
    this.count(target, 1);
  }

  remove(target: readonly number[]): void {
    this.count(target, -1);
  }

  private count(target: readonly number[], step: number): void {
    target.forEach((node, rank) => {
      this.replicaCounts.set(node, this.replicas(node) + step);
      if (rank === 0) this.leaderCounts.set(node, this.leaders(node) + step);
    });
  }
}
