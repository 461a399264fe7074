# The shipped model. docs/training.md describes the keys.
seed: 0
tiles:
  count: 220000
  held_out: 12000
  sets: {fairface: 1, genki: 2.4, lfw: 1.3, london: 1, pointing04: 0.6, hardhat: 1.3, coco: 1.4}

scan:
  name: detect
  crop: {anchor: head, span: 2, size: 48, patch: 16}
  estimates: {head_odds: 1}
  samples: 120000
  rounds: [16, 48, 112, 240]
  boosted: {trees: 448, depth: 5, candidates: 1024, judges: 12000, window: 32000, rate: 0.4, ridge: 30, refits: 0}
  miss: 0.13

find:
  - name: locate
    crop: {anchor: head, span: 1.6, size: 32}
    estimates: {head_x: 0.05, head_y: 0.05, head_size: 0.06, head_odds: 1}
    boosted: {trees: 768, ridge: 300, judges: 12000, window: 12000}
  - name: verify
    crop: {anchor: head, span: 1.55, size: 32, rectangles: [[1, 1], [2, 2]]}
    estimates: {head_odds: 1, face_odds: 1}
    needs: {head_odds: [-3, 1000]}
    jitter: {place: 0.01, size: 0.015}
    boosted: {trees: 2000, judges: 12000, window: 32000, rate: 0.25, ridge: 60, refits: 1}
  - name: L1
    crop: {anchor: head, span: 1.3, size: 32}
    estimates: {face_x: 0.04, face_y: 0.04, face_size: 0.06, roll: 5, yaw: 10, pitch: 10}
    needs: {face_odds: [-3.5, 1000]}
    weights: &small_photos {hardhat: 0.5, coco: 0.5}
    jitter: {place: 0.02, size: 0.03}
    boosted: {trees: 800, judges: 12000, window: 12000}
  - name: L2
    crop: {anchor: face, span: 1.3, size: 32, upright: true, mirror: true}
    estimates: {face_x: 0.04, face_y: 0.04, face_size: 0.05, roll: 4, yaw: 7, pitch: 7}
    under: {yaw: [28]}
    overlap: 10
    weights: *small_photos
    jitter: {place: 0.02, size: 0.03, roll: 3, pose: 5}
    boosted: {trees: 800, judges: 12000, window: 12000}
  - name: confirm
    crop: {anchor: face, span: 1.5, size: 48, upright: true, mirror: true}
    estimates: {face_odds: 1}
    adds: true
    under: {yaw: [28]}
    overlap: 5
    passes: 4
    jitter: {place: 0.012, size: 0.02, roll: 2, pose: 3}
    boosted: {trees: 3000, judges: 8000, window: 48000, rate: 0.25, ridge: 40, refits: 1}

read: []
