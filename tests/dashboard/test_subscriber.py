import asyncio
import time
from contextlib import closing

from msgspec import structs

from streamproc.dashboard.mirror import TOPICS, TopicMirror
from streamproc.dashboard.subscriber import Subscriber
from streamproc.engine.messages import Messages
from streamproc.service.kafka import topics, wire
from streamproc.settings import Cluster
from streamproc.units import DAY
from tests.dashboard.running import Server, key, value
from tests.kafka import eventually


def test_topics_that_are_made_anew_are_read_from_the_beginning(site):
    cluster = Cluster(broker=site.broker.address, prefix=site.prefix)

    def publish(*pairs):
        topics.create(admin, cluster, TOPICS, 1, 1)
        ties = Messages("layers", [key(*p) for p in pairs], [value(*p, 1) for p in pairs])
        asyncio.run(wire.publish(cluster, [ties]))

    def people():
        return {person["id"] for person in server.get("people")["people"]}

    with closing(site.admin()) as admin, Server("dashboard", *site.flags) as server:
        publish("ab")
        eventually(lambda: people() == set("ab"))
        admin.delete_topics([cluster.topic("layers")])
        eventually(lambda: not topics.describe(admin, [cluster.topic("layers")]))
        publish("cd", "ef", "gh")
        eventually(lambda: people() == set("cdefgh"))


def test_after_a_long_absence_ties_whose_tombstones_may_be_gone_do_not_linger(site):
    cluster = Cluster(broker=site.broker.address, prefix=site.prefix)
    with closing(site.admin()) as admin:
        topics.create(admin, cluster, TOPICS, 1, 1)
    subscriber, mirror = Subscriber(cluster), TopicMirror("test")

    async def follow():
        mirror.set_state("cut_off")
        following = asyncio.create_task(subscriber(mirror))
        await asyncio.to_thread(eventually, lambda: mirror.state == "live")
        following.cancel()
        await asyncio.wait([following])
        return len(mirror.ties)

    async def absences():
        await wire.publish(cluster, [Messages("layers", [key(*"ab")], [value(*"ab", 1)])])
        assert await follow() == 1
        await mirror.receive("layers", [key(*"cd")], [value(*"cd", 1)])  # No longer on the topic.
        assert await follow() == 2
        subscriber._bookmark = structs.replace(subscriber._bookmark, complete_at=time.time() - DAY)
        assert await follow() == 1

    asyncio.run(absences())
