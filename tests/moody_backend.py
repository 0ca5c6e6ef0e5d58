"""A backend that notes each start in $STARTS, and treats each of a few operators in its own bad way."""

import os
import signal
import time
from pathlib import Path

import goldref.backend

with Path(os.environ["STARTS"]).open("a") as starts:
    print(os.getpid(), file=starts)


def prepare(model, device):
    match model.graph.node[0].op_type:
        case "Sin":
            print("<last> & \x1b words", flush=True)
            os.kill(os.getpid(), signal.SIGKILL)
        case "Cos":
            time.sleep(100)
        case "Tan":
            raise NotImplementedError("no <Tan>")
        case "Floor":
            model.graph.node[0].op_type = "Ceil"
        case "Elu":
            del model.graph.node[0].attribute[:]
    return goldref.backend.prepare(model, device)
