# The shipped model. docs/training.md describes the keys.
seed: 0
tiles:
  count: 375000
  held_out: 16000
  sets: {fairface: 1, genki: 2.4, lfw: 1.3, london: 1, pointing04: 0.6, hardhat: 1.7, coco: 1.6}
  favour_faceless: 3.5

scan:
  name: detect
  crop: {anchor: head, span: 2, size: 32, patch: 12}
  estimates: {head_odds: 1}
  samples: 200000
  rounds: [16, 48, 160]
  boosted: {trees: 512, depth: 5, candidates: 1024, judges: 12000, window: 32000, rate: 0.4, ridge: 100, refits: 0}
  weights: &whole_photos {fairface: 0.6, genki: 1.2, lfw: 1.2, hardhat: 1.7, coco: 1.5, new_view: 0.8}
  miss: 0.065

find:
  - name: locate
    crop: {anchor: head, span: 1.6, size: 32}
    estimates: {head_x: 0.05, head_y: 0.05, head_size: 0.06, head_odds: 1}
    weights: *whole_photos
    boosted: {trees: 768, ridge: 600, judges: 12000, window: 12000}
  - name: verify
    crop: {anchor: head, span: 1.9, size: 48}
    estimates: {head_odds: 1}
    screen: {head_odds: [-3, 1000]}
    samples: 260000
    weights: *whole_photos
    cut_off: 0.06
    passes: 3
    rounds: [800]
    jitter: {place: 0.01, size: 0.015}
    boosted: {trees: 4000, depth: 5, judges: 8000, window: 24000, rate: 0.22, ridge: 200, refits: 1}
  - name: L1
    crop: {anchor: head, span: 1.4, size: 48, rectangles: [[2, 2], [4, 4]]}
    estimates: {face_x: 0.05, face_y: 0.05, face_size: 0.06, roll: 7, yaw: 12, pitch: 12}
    screen: {head_odds: [-3, 1000]}
    samples: 500000
    weights: &small_faces {hardhat: 0.5, coco: 0.5}
    jitter: {place: 0.035, size: 0.06}
    boosted: {trees: 2000, judges: 16000, window: 24000, ridge: 2000}
  - name: L2
    crop: {anchor: face, span: 1.7, size: 48, upright: true, mirror: true, rectangles: [[2, 2], [4, 4]]}
    estimates: {face_x: 0.06, face_y: 0.06, face_size: 0.07, roll: 7, yaw: 10, pitch: 10}
    under: {yaw: [35]}
    overlap: 12
    weights: *small_faces
    jitter: {place: 0.04, size: 0.06, roll: 7, pose: 10}
    boosted: &for_place {trees: 1000, judges: 16000, window: 16000, ridge: 2000}
  - name: settle
    crop: {anchor: face, span: 1.35, size: 32, upright: true, mirror: true}
    estimates: {face_x: 0.04, face_y: 0.04, face_size: 0.05, roll: 4, yaw: 7, pitch: 7}
    under: {yaw: [35]}
    overlap: 10
    weights: *small_faces
    jitter: {place: 0.025, size: 0.035, roll: 4, pose: 6}
    boosted: *for_place
  - name: confirm
    crop: {anchor: face, span: 1.5, size: 48, upright: true, mirror: true}
    estimates: {face_odds: 1}
    under: {yaw: [35]}
    overlap: 5
    samples: 280000
    weights: *whole_photos
    cut_off: 0.06
    passes: 2
    rounds: [500]
    jitter: {place: 0.012, size: 0.02, roll: 2, pose: 3}
    boosted: {trees: 5000, depth: 5, judges: 8000, window: 24000, rate: 0.22, ridge: 250, refits: 1}
  - name: rescue
    crop: {anchor: face, span: 1.7, size: 48, upright: true, rectangles: [[2, 2], [4, 4]]}
    estimates: &lost_face {face_x: 0.06, face_y: 0.06, face_size: 0.07, roll: 7, yaw: 10, pitch: 10}
    needs: &faint {face_odds: [-5, 3]}
    screen: {head_odds: [-2, 1000]}
    samples: 400000
    weights: *small_faces
    jitter: &unsettled {place: 0.04, size: 0.06, roll: 7, pose: 10}
    boosted: {trees: 2000, judges: 16000, window: 16000, ridge: 2000}
  - name: resettle
    crop: {anchor: face, span: 1.5, size: 48, upright: true, mirror: true, rectangles: [[2, 2], [4, 4]]}
    estimates: *lost_face
    needs: *faint
    screen: {head_odds: [-2, 1000]}
    under: {yaw: [35]}
    overlap: 12
    samples: 400000
    weights: *small_faces
    jitter: *unsettled
    boosted: *for_place
  - name: review
    crop: {anchor: head, span: 1.4, size: 48, mirror: true}
    estimates: {head_odds: 1}
    keep: {head_odds: 0.5}
    screen: {head_odds: [-3, 3]}
    under: {yaw: [35]}
    overlap: 5
    samples: 280000
    weights: *whole_photos
    cut_off: 0.15
    passes: 2
    rounds: [600]
    jitter: {place: 0.01, size: 0.015, pose: 3}
    boosted: {trees: 4000, depth: 5, judges: 8000, window: 24000, rate: 0.22, ridge: 200, refits: 1}
  - name: recheck
    crop: {anchor: face, span: 1.05, size: 32, upright: true, mirror: true, rectangles: [[1, 1], [2, 2]]}
    estimates: {face_odds: 1}
    keep: {face_odds: 0.55}
    screen: {face_odds: [-4.5, 5]}
    under: {yaw: [35]}
    overlap: 5
    samples: 280000
    weights: *whole_photos
    passes: 2
    rounds: [500]
    jitter: {place: 0.012, size: 0.02, roll: 2, pose: 3}
    boosted: {trees: 3000, depth: 5, judges: 8000, window: 24000, rate: 0.22, ridge: 300, refits: 1}
  - name: appeal
    crop: {anchor: head, span: 1.7, size: 48, mirror: true, rectangles: [[1, 1], [2, 2]]}
    estimates: {head_odds: 1}
    needs: {head_odds: [-1.5, 3.5]}
    keep: {head_odds: 0.6}
    weights: *whole_photos
    passes: 8
    jitter: {place: 0.01, size: 0.015, pose: 3}
    boosted: {trees: 4000, depth: 5, judges: 8000, window: 24000, rate: 0.2, ridge: 250, refits: 1}
  - name: behind
    crop: {anchor: head, span: 2, size: 48, rectangles: [[1, 1], [2, 2]]}
    estimates: {head_odds: 1}
    needs: {head_odds: [-2.5, 1000], face_odds: [-1000, -1.5]}
    keep: {head_odds: 0.5}
    samples: 150000
    weights: {hardhat: 2.5, coco: 2.5}
    passes: 6
    jitter: {place: 0.015, size: 0.025}
    boosted: {trees: 3000, depth: 5, judges: 8000, window: 24000, rate: 0.2, ridge: 250, refits: 1}

read:
  - name: contour
    crop: {anchor: head, span: 2.25, size: 32, patch: 8, ring: 8}
    estimates: {ellipse_x: 1, ellipse_y: 1, half_width: 1, half_height: 1}
    vote: contour
    settings: [0.25, 0.44, 0.565]
    boosted: {trees: 96, ridge: 100, rate: 0.3}
  - name: L3
    crop: {anchor: face, span: 1.25, size: 32, upright: true, mirror: true, rectangles: [[1, 1], [2, 2]]}
    estimates: {face_x: 0.03, face_y: 0.03, face_size: 0.04, roll: 3, yaw: 5, pitch: 5}
    under: &turn {yaw: [20, 48]}
    overlap: 8
    weights: *small_faces
    jitter: {place: 0.015, size: 0.025, roll: 2.5, pose: 5}
    boosted: {trees: 900, judges: 16000, window: 16000, ridge: 2000}
  - name: L4
    crop: {anchor: face, span: 1.7, size: 48, upright: true, mirror: true, rectangles: [[2, 2], [4, 4]]}
    estimates: &direction {yaw: 5, pitch: 5}
    keep: {yaw: 0.3, pitch: 0.3}
    samples: 500000
    under: *turn
    overlap: 8
    weights: *small_faces
    jitter: &settled {place: 0.012, size: 0.02, roll: 2, pose: 5}
    boosted: &for_direction {trees: 1600, candidates: 512, judges: 24000, window: 24000, ridge: 3000}
  - name: L5
    crop: {anchor: face, span: 1, size: 32, upright: true, mirror: true, rectangles: [[1, 1], [2, 2]]}
    estimates: *direction
    keep: {yaw: 0.55, pitch: 0.55}
    samples: 500000
    under: *turn
    overlap: 8
    weights: *small_faces
    jitter: *settled
    boosted: *for_direction
  - name: align
    crop: {anchor: face, span: 1.15, size: 32, upright: true, mirror: true, rectangles: [[1, 1], [2, 2]]}
    estimates: {nose_x: 0.025, nose_y: 0.025, mouth_x: 0.025, mouth_y: 0.025, eyes_x: 0.025, eyes_y: 0.025}
    under: {yaw: [35]}
    overlap: 8
    weights: *small_faces
    jitter: *settled
    boosted: {trees: 600, judges: 12000, window: 12000}
  - name: mouth
    crop: {anchor: mouth, span: 0.85, size: 32, upright: true, mirror: true, rectangles: [[1, 1], [2, 2]]}
    estimates: {smile_odds: 1, mouth_odds: 1}
    samples: 500000
    weights: &smiles {genki: 2.5, lfw: 1.5, fairface: 0.8, london: 0.6, pointing04: 2, hardhat: 0.3, coco: 0.3}
    jitter: *settled
    boosted: &for_smile {trees: 2500, depth: 5, candidates: 512, judges: 12000, window: 32000, ridge: 2000, refits: 1}
  - name: lips
    crop: {anchor: mouth, span: 0.55, size: 32, upright: true, mirror: true, rectangles: [[1, 1], [2, 2]]}
    estimates: {smile_odds: 1}
    screen: {smile_odds: [-3, 3]}
    keep: {smile_odds: 0.55}
    samples: 500000
    weights: *smiles
    jitter: *settled
    boosted: *for_smile
  - name: eyes
    crop: {anchor: eyes, span: 1.3, size: 48, upright: true, mirror: true, rectangles: [[1, 1], [2, 2]]}
    estimates: {smile_odds: 1}
    needs: {smile_odds: [-2.5, 2.5]}
    keep: {smile_odds: 0.6}
    samples: 500000
    weights: *smiles
    jitter: *settled
    boosted: *for_smile
