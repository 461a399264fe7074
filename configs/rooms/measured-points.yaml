# The camera's place is solved from measured points, and the seats are given as pixels.
revision: 1
camera:
  image_size: [2304, 1296]
  horizontal_fov: 66
  points:
    - {pixel: [556, 1095], position: [2.0, 4.0, 0]}
    - {pixel: [1748, 1095], position: [5.0, 4.0, 0]}
    - {pixel: [201, 1166], position: [1.9, 2.7, 0.75]}
    - {pixel: [2103, 1166], position: [5.1, 2.7, 0.75]}
    - {pixel: [210, 167], position: [0, 7.0, 2.0]}
    - {pixel: [2094, 167], position: [7.0, 7.0, 2.0]}
seats:
  - {id: A1, pixel: [411, 845]}
  - {id: A2, pixel: [810, 845]}
  - {id: B1, pixel: [608, 619]}
  - {id: B2, pixel: [901, 619]}
targets:
  - {id: whiteboard, corners: [[0.8, 0, 0.9], [3.4, 0, 2.1]]}
