import { spawnSync } from 'node:child_process';

export const PYTHON = process.env.MILLRACE_TEST_PYTHON ?? 'python3';

/** The consumer protocol is complete from librdkafka 2.12 on. */
const PROBE = 'import confluent_kafka; assert confluent_kafka.libversion()[1] >= 0x020c0000';

/** For tap's `skip` option. */
export const withoutConfluentKafka =
  spawnSync(PYTHON, ['-c', PROBE]).status === 0
    ? false
    : 'set MILLRACE_TEST_PYTHON to a Python that has confluent-kafka 2.12 or later';
