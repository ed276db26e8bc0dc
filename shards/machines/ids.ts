/** The entry type of each state machine's commands. They are stored, so they never change. Raft has 1 and 2. */
export const MachineId = {
  controller: 8,
  producers: 9,
  lifecycle: 10,
  groups: 11,
  transactions: 12,
  archive: 13,
} as const;
