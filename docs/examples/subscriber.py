import json
import sys

from paho.mqtt import subscribe


def show(client, userdata, message):
    event = json.loads(message.payload)
    print(event["time"], event["unit"], event["seat"], event["target"], flush=True)


host, port = sys.argv[1], int(sys.argv[2])
subscribe.callback(show, "edgevision/+/seat/+/attention", qos=1, hostname=host, port=port)
