asyncapi: 3.0.0
info:
  title: edgevision
  version: 0.1.0
  description: >-
    The topics of a classroom unit, seen from the unit. All go at QoS 1. What is not known is null
    or `unknown`, never a guess. Later releases may add fields, so pass over those that you do not
    know. topics.md, beside this file, explains them.
  license: {name: Apache-2.0}
defaultContentType: application/json

servers:
  school:
    host: mqtt.school.example:8883
    protocol: secure-mqtt
    protocolVersion: "5"
    security: [{type: userPassword}]

channels:
  attention:
    address: edgevision/{unit}/seat/{seat}/attention
    summary: A seat's target has changed.
    parameters:
      unit: {$ref: "#/components/parameters/unit"}
      seat: {$ref: "#/components/parameters/seat"}
    messages:
      attention: {payload: {$ref: "#/components/schemas/attention"}}
  smile:
    address: edgevision/{unit}/seat/{seat}/smile
    summary: A smile has started or ended.
    parameters:
      unit: {$ref: "#/components/parameters/unit"}
      seat: {$ref: "#/components/parameters/seat"}
    messages:
      smile: {payload: {$ref: "#/components/schemas/smile"}}
  summary:
    address: edgevision/{unit}/summary
    summary: Seconds by target, every 10 s of the clock.
    parameters:
      unit: {$ref: "#/components/parameters/unit"}
    messages:
      summary: {payload: {$ref: "#/components/schemas/summary"}}
  status:
    address: edgevision/{unit}/status
    summary: Whether the unit is running. `offline` is its last will.
    parameters:
      unit: {$ref: "#/components/parameters/unit"}
    messages:
      status: {contentType: text/plain, payload: {$ref: "#/components/schemas/status"}}
  health:
    address: edgevision/{unit}/health
    summary: The unit's condition, every 30 s and at a change.
    parameters:
      unit: {$ref: "#/components/parameters/unit"}
    messages:
      health: {payload: {$ref: "#/components/schemas/health"}}
  roomSet:
    address: edgevision/{unit}/room/set
    summary: A whole room file, as YAML or JSON, to replace the calibration.
    parameters:
      unit: {$ref: "#/components/parameters/unit"}
    messages:
      roomSet: {contentType: application/yaml, payload: {$ref: "#/components/schemas/room"}}
  roomResult:
    address: edgevision/{unit}/room/result
    summary: The answer to room/set.
    parameters:
      unit: {$ref: "#/components/parameters/unit"}
    messages:
      roomResult: {payload: {$ref: "#/components/schemas/roomResult"}}
  roomActive:
    address: edgevision/{unit}/room/active
    summary: The room in use.
    parameters:
      unit: {$ref: "#/components/parameters/unit"}
    messages:
      roomActive: {payload: {$ref: "#/components/schemas/room"}}
  roomPropose:
    address: edgevision/{unit}/room/propose
    summary: Asks for a room with seats moved to where heads have been.
    parameters:
      unit: {$ref: "#/components/parameters/unit"}
    messages:
      roomPropose: {contentType: text/plain, payload: {$ref: "#/components/schemas/roomPropose"}}
  roomProposed:
    address: edgevision/{unit}/room/proposed
    summary: The answer to room/propose.
    parameters:
      unit: {$ref: "#/components/parameters/unit"}
    messages:
      roomProposed: {payload: {$ref: "#/components/schemas/roomProposed"}}
  replayLedger:
    address: edgevision/{unit}/replay/ledger
    summary: How far each boot has been sent.
    parameters:
      unit: {$ref: "#/components/parameters/unit"}
    messages:
      replayLedger: {payload: {$ref: "#/components/schemas/replayLedger"}}
  replayRequest:
    address: edgevision/{unit}/replay/request
    summary: A recorder asks for what it lacks.
    parameters:
      unit: {$ref: "#/components/parameters/unit"}
    messages:
      replayRequest: {payload: {$ref: "#/components/schemas/replayRequest"}}
  replayData:
    address: edgevision/{unit}/replay/data
    summary: The answer to replay/request.
    parameters:
      unit: {$ref: "#/components/parameters/unit"}
    messages:
      replayData: {payload: {$ref: "#/components/schemas/replayData"}}
  eraseRequest:
    address: edgevision/{unit}/erase/request
    summary: Erases a seat, or every seat, for a period.
    parameters:
      unit: {$ref: "#/components/parameters/unit"}
    messages:
      eraseRequest: {payload: {$ref: "#/components/schemas/eraseRequest"}}
  eraseResult:
    address: edgevision/{unit}/erase/result
    summary: The answer to erase/request.
    parameters:
      unit: {$ref: "#/components/parameters/unit"}
    messages:
      eraseResult: {payload: {$ref: "#/components/schemas/eraseResult"}}

operations:
  attention:
    action: send
    channel: {$ref: "#/channels/attention"}
    bindings: {mqtt: {qos: 1, retain: false}}
  smile:
    action: send
    channel: {$ref: "#/channels/smile"}
    bindings: {mqtt: {qos: 1, retain: false}}
  summary:
    action: send
    channel: {$ref: "#/channels/summary"}
    bindings: {mqtt: {qos: 1, retain: false}}
  status:
    action: send
    channel: {$ref: "#/channels/status"}
    bindings: {mqtt: {qos: 1, retain: true}}
  health:
    action: send
    channel: {$ref: "#/channels/health"}
    bindings: {mqtt: {qos: 1, retain: true}}
  roomSet:
    action: receive
    channel: {$ref: "#/channels/roomSet"}
    bindings: {mqtt: {qos: 1, retain: true}}
  roomResult:
    action: send
    channel: {$ref: "#/channels/roomResult"}
    bindings: {mqtt: {qos: 1, retain: true}}
  roomActive:
    action: send
    channel: {$ref: "#/channels/roomActive"}
    bindings: {mqtt: {qos: 1, retain: true}}
  roomPropose:
    action: receive
    channel: {$ref: "#/channels/roomPropose"}
    bindings: {mqtt: {qos: 1, retain: false}}
  roomProposed:
    action: send
    channel: {$ref: "#/channels/roomProposed"}
    bindings: {mqtt: {qos: 1, retain: false}}
  replayLedger:
    action: send
    channel: {$ref: "#/channels/replayLedger"}
    bindings: {mqtt: {qos: 1, retain: false}}
  replayRequest:
    action: receive
    channel: {$ref: "#/channels/replayRequest"}
    bindings: {mqtt: {qos: 1, retain: false}}
  replayData:
    action: send
    channel: {$ref: "#/channels/replayData"}
    bindings: {mqtt: {qos: 1, retain: false}}
  eraseRequest:
    action: receive
    channel: {$ref: "#/channels/eraseRequest"}
    bindings: {mqtt: {qos: 1, retain: false}}
  eraseResult:
    action: send
    channel: {$ref: "#/channels/eraseResult"}
    bindings: {mqtt: {qos: 1, retain: false}}

components:
  parameters:
    unit: {description: The unit's id.}
    seat: {description: The seat's id in the room file.}

  schemas:
    name: {type: string, minLength: 1, maxLength: 64}
    count: {type: integer, minimum: 0}
    countOrNull: {type: [integer, "null"], minimum: 0}
    textOrNull: {type: [string, "null"]}
    amountOrNull: {type: [number, "null"], minimum: 0}
    shareOrNull: {type: [number, "null"], minimum: 0, maximum: 1}
    sha256: {type: string, pattern: "^[0-9a-f]{64}$"}
    time:
      description: UTC, to the millisecond. Null if the unit did not know the time.
      type: [string, "null"]
      format: date-time
      pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$
    target:
      description: A target's id from the room, or desk, away, unknown or absent.
      type: string
    degrees:
      description: As the camera sees the head.
      type: [number, "null"]
      minimum: -180
      maximum: 180
    secondsByTarget:
      type: [object, "null"]
      additionalProperties: {type: number, minimum: 0}
    ranges:
      description: Inclusive ranges of seq.
      type: array
      maxItems: 200
      items: {type: array, minItems: 2, maxItems: 2, items: {$ref: "#/components/schemas/count"}}
    room:
      description: A room file. configs/schemas/room.schema.json has every key.
      type: object
      required: [camera, seats]
      properties:
        revision: {$ref: "#/components/schemas/count"}
        camera: {type: object, required: [image_size, horizontal_fov]}
        nose_height: {type: number}
        seats: {type: array, minItems: 1, items: {type: object, required: [id]}}
        targets: {type: array, items: {type: object, required: [id, corners]}}

    envelope:
      description: A message can arrive twice. Its identity is (unit, boot, seq).
      type: object
      required: [unit, time, revision, boot, seq]
      properties:
        unit: {$ref: "#/components/schemas/name"}
        time: {$ref: "#/components/schemas/time"}
        revision: {$ref: "#/components/schemas/count"}
        boot: {type: string, description: New at each start.}
        seq: {type: integer, minimum: 1, description: Counts up across events and summaries.}

    attention:
      allOf: [{$ref: "#/components/schemas/envelope"}]
      required: [seat, target, previous, previous_seconds, confidence, yaw, pitch]
      properties:
        seat: {$ref: "#/components/schemas/name"}
        target: {$ref: "#/components/schemas/target"}
        previous: {type: [string, "null"], description: Null when watching starts.}
        previous_seconds: {$ref: "#/components/schemas/amountOrNull"}
        confidence: {$ref: "#/components/schemas/shareOrNull"}
        yaw: {$ref: "#/components/schemas/degrees"}
        pitch: {$ref: "#/components/schemas/degrees"}
        closed: {enum: [stop, schedule, removed], description: Only in a seat's last event.}

    smile:
      allOf: [{$ref: "#/components/schemas/envelope"}]
      required: [seat, smiling, confidence]
      properties:
        seat: {$ref: "#/components/schemas/name"}
        smiling: {type: [boolean, "null"], description: Null if the mouth went out of sight.}
        confidence: {$ref: "#/components/schemas/shareOrNull"}
        seconds: {type: [number, "null"], minimum: 0, description: Only at a smile's end.}

    summary:
      description: Covers start to time. At privacy level room, small totals are null.
      allOf: [{$ref: "#/components/schemas/envelope"}]
      required: [start, seconds, seat_seconds, smile_seconds, mouth_seconds]
      properties:
        start: {$ref: "#/components/schemas/time"}
        seconds: {type: number, exclusiveMinimum: 0, maximum: 10}
        seat_seconds: {$ref: "#/components/schemas/secondsByTarget"}
        smile_seconds: {$ref: "#/components/schemas/amountOrNull"}
        mouth_seconds: {$ref: "#/components/schemas/amountOrNull"}
        seats:
          description: Left out at privacy level room. Target and smiling are as at the end.
          type: object
          additionalProperties:
            type: object
            required: [seat_seconds, smile_seconds, mouth_seconds, target, smiling]
            properties:
              seat_seconds: {$ref: "#/components/schemas/secondsByTarget"}
              smile_seconds: {$ref: "#/components/schemas/amountOrNull"}
              mouth_seconds: {$ref: "#/components/schemas/amountOrNull"}
              target: {$ref: "#/components/schemas/target"}
              smiling: {type: [boolean, "null"]}

    status: {type: string, enum: [online, stopped, offline]}

    health:
      type: object
      required: [unit, time, boot, revision, versions, camera, clock, calibration, queued, dropped]
      properties:
        unit: {$ref: "#/components/schemas/name"}
        time: {$ref: "#/components/schemas/time"}
        boot: {type: string}
        revision: {$ref: "#/components/schemas/countOrNull"}
        uptime_seconds: {$ref: "#/components/schemas/count"}
        versions: {type: object, required: [edgevision], additionalProperties: {type: string}}
        camera: {enum: [ok, starting, closed, missing, stalled, frozen, dark, covered, moved]}
        clock: {enum: [ok, unset]}
        calibration: {enum: [ok, missing, mismatch]}
        calibration_problem: {$ref: "#/components/schemas/textOrNull"}
        privacy:
          type: object
          properties: {level: {enum: [seats, room]}, smiles: {type: boolean}}
        fps: {$ref: "#/components/schemas/amountOrNull"}
        fps_wanted: {type: number}
        fps_limited_by: {enum: [load, heat, null]}
        ms_per_frame: {$ref: "#/components/schemas/amountOrNull"}
        temperature: {type: [number, "null"], description: Degrees Celsius.}
        queued: {$ref: "#/components/schemas/count"}
        dropped: {$ref: "#/components/schemas/count"}
        outbox_problem: {$ref: "#/components/schemas/textOrNull"}
        outbox_set_aside: {$ref: "#/components/schemas/textOrNull"}
        broker_refusal: {$ref: "#/components/schemas/textOrNull"}
        seats:
          description: Left out at privacy level room.
          type: object
          additionalProperties:
            type: object
            properties:
              face_px: {$ref: "#/components/schemas/amountOrNull"}
              readable: {$ref: "#/components/schemas/shareOrNull"}

    roomResult:
      type: object
      required: [revision, sha256, accepted]
      properties:
        revision: {$ref: "#/components/schemas/countOrNull"}
        sha256: {$ref: "#/components/schemas/sha256"}
        accepted: {type: boolean}
        errors: {type: array, items: {type: string}, description: Only with a refusal.}
        active_revision: {$ref: "#/components/schemas/countOrNull"}

    roomPropose: {type: string, description: A short token that the answer repeats.}

    roomProposed:
      type: object
      required: [request]
      oneOf: [{required: [room, notes]}, {required: [error]}]
      properties:
        request: {type: string}
        room: {$ref: "#/components/schemas/room"}
        notes: {type: array, items: {type: string}}
        error: {type: string}

    replayLedger:
      type: object
      required: [boots]
      properties:
        boots: {type: object, additionalProperties: {$ref: "#/components/schemas/count"}}

    replayRequest:
      description: Without a boot, it asks for the ledger.
      type: object
      properties:
        boot: {$ref: "#/components/schemas/textOrNull"}
        ranges: {$ref: "#/components/schemas/ranges"}
        rooms: {type: array, maxItems: 2, items: {$ref: "#/components/schemas/count"}}

    replayData:
      type: object
      required: [boot, covered, messages, rooms]
      properties:
        boot: {type: string}
        covered: {$ref: "#/components/schemas/ranges"}
        messages:
          description: Pairs of a topic under the unit's, and its payload.
          type: array
          maxItems: 500
          items:
            type: array
            items:
              - type: string
              - anyOf:
                  - {$ref: "#/components/schemas/attention"}
                  - {$ref: "#/components/schemas/smile"}
                  - {$ref: "#/components/schemas/summary"}
        rooms:
          type: object
          additionalProperties: {anyOf: [{$ref: "#/components/schemas/room"}, {type: "null"}]}

    eraseRequest:
      type: object
      required: [id, seat_sha256, start_ms, end_ms]
      additionalProperties: false
      properties:
        id: {type: string, maxLength: 64}
        seat_sha256: {anyOf: [{$ref: "#/components/schemas/sha256"}, {type: "null"}]}
        start_ms: {type: integer, description: Unix time.}
        end_ms: {type: integer}

    eraseResult:
      type: object
      required: [id, erased]
      properties:
        id: {type: string}
        erased: {type: boolean}
        error: {$ref: "#/components/schemas/textOrNull"}
