# The shipped model. docs/training.md describes the keys.
seed: 0
tiles:
  count: 240000
  held_out: 16000
  sets: {fairface: 1, genki: 2.2, lfw: 1.2, london: 1, pointing04: 0.6, hardhat: 1.3, coco: 1.6}

scan:
  name: detect
  crop: {anchor: head, span: 2, size: 48, patch: 16}
  estimates: {head_odds: 1}
  samples: 120000
  rounds: [16, 48, 112, 240]
  boosted: {trees: 448, depth: 5, candidates: 1024, window: 24000, rate: 0.4, ridge: 30, refits: 0}
  miss: 0.1

find:
  - name: locate
    crop: {anchor: head, span: 1.6, size: 32}
    estimates: {head_x: 0.05, head_y: 0.05, head_size: 0.06, head_odds: 1}
    samples: 200000
    boosted: {trees: 768, ridge: 300}
  - name: verify
    crop: {anchor: head, span: 1.7, size: 48, rectangles: [[2, 2]]}
    estimates: {head_odds: 1, face_odds: 1}
    needs: {head_odds: [-2.5, 1000]}
    samples: 200000
    jitter: {place: 0.015, size: 0.02}
    rounds: [600]
    boosted: {trees: 2500, window: 24000, judges: 4000, rate: 0.25, ridge: 60, refits: 1}

read:
  - name: contour
    crop: {anchor: head, span: 1.7, size: 32, patch: 6, patches: 4}
    estimates: {ellipse_x: 1, ellipse_y: 1, half_width: 1, half_height: 1}
    vote: contour
    settings: [0.25, 0.44, 0.565]
    boosted: {trees: 128, ridge: 100, rate: 0.3}
  - name: L1
    crop: {anchor: head, span: 1.3, size: 32}
    estimates: {face_x: 0.04, face_y: 0.04, face_size: 0.06, roll: 5, yaw: 10, pitch: 10}
    needs: &face {face_odds: [-1.5, 1000]}
    jitter: {place: 0.02, size: 0.03}
    boosted: {trees: 800}
  - name: L2
    crop: {anchor: face, span: 1.3, size: 32, upright: true, mirror: true}
    estimates: {face_x: 0.04, face_y: 0.04, face_size: 0.05, roll: 4, yaw: 7, pitch: 7}
    needs: *face
    jitter: {place: 0.02, size: 0.03, roll: 3, pose: 5}
    boosted: {trees: 800}
