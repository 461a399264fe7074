# Metres. The front wall is y = 0; x grows to the right of someone who faces the class.
revision: 1
camera:
  image_size: [2304, 1296]
  horizontal_fov: 66
  position: [3.5, 0.2, 2.6]
  look_at: [3.5, 4.0, 1.2]
seats:
  - {id: A1, position: [2.2, 3.0]}
  - {id: A2, position: [2.9, 3.0]}
  - {id: A3, position: [4.1, 3.0]}
  - {id: A4, position: [4.8, 3.0]}
  - {id: B1, position: [2.2, 4.2]}
  - {id: B2, position: [2.9, 4.2]}
  - {id: B3, position: [4.1, 4.2], excluded: true} # neither analysed nor counted
  - {id: B4, position: [4.8, 4.2]}
  - {id: C1, position: [2.2, 5.4]}
  - {id: C2, position: [2.9, 5.4]}
  - {id: C3, position: [4.1, 5.4]}
  - {id: C4, position: [4.8, 5.4]}
targets:
  - {id: whiteboard, corners: [[0.8, 0, 0.9], [3.4, 0, 2.1]]}
  - {id: screen, corners: [[3.8, 0, 1.0], [5.8, 0, 2.2]]}
