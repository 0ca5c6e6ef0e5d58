UNCOMPARED = set()


def is_settled(peer, case):
    return False
