# The papers' settings. docs/papers.md maps them to the text, and docs/training.md describes the keys.
seed: 0
tiles:
  count: 40000
  held_out: 2000
  sets: {fairface: 1, genki: 2.4, lfw: 1.3, london: 1, pointing04: 2, hardhat: 1, coco: 1}

# Boosted trees in a sliding window stand in for the papers' Haar detector.
scan:
  name: detect
  crop: {anchor: head, span: 2, size: 48, patch: 16}
  estimates: {head_odds: 1}
  rounds: [16, 48, 128]
  boosted: {trees: 320, depth: 5, candidates: 1024, rate: 0.4, ridge: 100, refits: 0}
  miss: 0.08

find:
  - name: locate
    crop: {anchor: head, span: 1.6, size: 32}
    estimates: {head_x: 0.05, head_y: 0.05, head_size: 0.06, head_odds: 1}
    boosted: {trees: 768, ridge: 300}
  - name: verify
    crop: {anchor: head, span: 1.9, size: 48}
    estimates: {head_odds: 1, face_odds: 1}
    rounds: [500]
    boosted: {trees: 2000, depth: 5, ridge: 100, refits: 1}

read:
  - name: contour
    crop: {anchor: head, span: 1.7, size: 128, patch: 15, scattered: 200,
           rectangles: &shapes [[4, 4], [8, 4], [4, 8], [8, 8]], channels: &of_2017 [grey, sobel, hog]}
    estimates: {ellipse_x: 1, ellipse_y: 1, half_width: 1, half_height: 1}
    vote: contour
    settings: [0.2, 0.44, 0.565]
    samples: 11000
    bagged: {trees: 60}
  - name: L1
    crop: &face {anchor: ellipse, span: 1.15, size: 128, patch: 15, scattered: 200,
                 rectangles: *shapes, channels: *of_2017}
    estimates: {yaw: 8}
    vote: class
    settings: &three [-56, 0, 56]
    samples: 11000
    bagged: &for_pose {trees: 80, covered: 0.1}
  - name: L2
    crop: *face
    estimates: {yaw: 8}
    vote: class
    settings: &five [-90, -45, 0, 45, 90]
    under: {yaw: &between_three [-28, 28]}
    samples: 11000
    bagged: *for_pose
  - name: L3
    crop: *face
    estimates: {pitch: 8}
    vote: class
    settings: *three
    under: {yaw: &between_five [-67.5, -22.5, 22.5, 67.5]}
    samples: 11000
    bagged: *for_pose
  - name: L4
    crop: *face
    estimates: {pitch: 8}
    vote: class
    settings: *five
    under: {yaw: *between_five, pitch: *between_three}
    samples: 11000
    bagged: *for_pose
  - name: L5
    crop: *face
    estimates: {yaw: 4, pitch: 4, nose_x: 0.1, nose_y: 0.1}
    vote: mode
    settings: [15, 15, 0.1, 0.1]
    neighbours: 9
    under: {yaw: *between_five, pitch: *between_five}
    samples: 11000
    bagged: {trees: 80, covered: 0.1, jointly: {smile_odds: 1}}
  # Stands in for the papers' Haar detectors of the mouth and eyes.
  - name: align
    crop: *face
    estimates: {face_x: 0.05, face_y: 0.05, mouth_x: 0.05, mouth_y: 0.05, eyes_x: 0.05, eyes_y: 0.05,
                face_size: 0.05, roll: 4}
    vote: mode
    settings: [0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 8]
    under: {yaw: [-22.5, 22.5]}
    samples: 11000
    bagged: {trees: 40, covered: 0.1}
  - name: mouth
    crop: {anchor: mouth, span: 0.5, size: 64, upright: true, mirror: true, patch: 15, scattered: 200,
           rectangles: *shapes, channels: &of_2018 [grey, gabor, histogram]}
    estimates: {smile_odds: 1}
    vote: either
    samples: 20000
    bagged: &for_smile {trees: 40, candidates: 1984}
  - name: eyes
    crop: {anchor: eyes, span: 0.64, size: 80, upright: true, mirror: true, patch: 15, scattered: 200,
           rectangles: *shapes, channels: *of_2018}
    estimates: {smile_odds: 1}
    vote: either
    samples: 20000
    bagged: *for_smile
