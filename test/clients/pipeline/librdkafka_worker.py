"""Copies NAME-in to NAME-out in transactions. Any error ends the process, and SIGUSR2 kills it inside a transaction."""
import os
import signal
import sys

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition

bootstrap, name, transactional_id, protocol = sys.argv[1:]
is_doomed = False


def doom(*_):
    global is_doomed
    is_doomed = True


def fail(_kind, error, _trace):
    # An orderly exit would wait for ever in the consumer's destructor.
    print(error, file=sys.stderr, flush=True)
    os._exit(1)


sys.excepthook = fail
signal.signal(signal.SIGUSR2, doom)
common = {"bootstrap.servers": bootstrap, "reconnect.backoff.max.ms": 200, "log_level": 2}
timing = {"session.timeout.ms": 1500, "heartbeat.interval.ms": 200} if protocol == "classic" else {}
producer = Producer({**common, "transactional.id": transactional_id, "linger.ms": 0})
producer.init_transactions()
consumer = Consumer(
    {
        **common,
        **timing,
        "group.id": name,
        "group.protocol": protocol,
        "auto.offset.reset": "earliest",
        "enable.auto.commit": False,
        "fetch.wait.max.ms": 100,
        "fetch.error.backoff.ms": 50,
    }
)
# Rebalances then happen only inside poll, which returns one record, so none falls within a transaction.
consumer.subscribe([f"{name}-in"], on_assign=lambda *_: None, on_revoke=lambda *_: None)
print("ready", flush=True)

while True:
    record = consumer.poll(0.1)
    if record is None:
        continue
    if record.error():
        raise KafkaException(record.error())
    producer.begin_transaction()
    producer.produce(f"{name}-out", record.value().upper(), partition=record.partition())
    position = TopicPartition(record.topic(), record.partition(), record.offset() + 1)
    # This call can hang for ever once the group's coordinator has left the broker list, so a hang ends the process.
    # See https://github.com/confluentinc/librdkafka/issues/5511.
    signal.alarm(5)
    producer.send_offsets_to_transaction([position], consumer.consumer_group_metadata())
    signal.alarm(0)
    if is_doomed:
        producer.flush()
        os.kill(os.getpid(), signal.SIGKILL)
    producer.commit_transaction()
