import threading

from streamproc.prefetch import prefetch


def test_giving_up_does_not_wait_for_the_next_item():
    released, made = threading.Event(), []

    def items():
        yield 1
        released.wait(10)
        made.append(2)
        yield 2

    running = prefetch(items())
    assert next(running) == 1
    running.close()
    assert made == []
    released.set()
