"""The real avatars in the sample data, by their paths in its `avatars` folder."""

AVATARS = [
    "mesh2motion/human-male.glb",
    "rocketbox/Female_Adult_01.fbx",
    "valid/Black_F_1_Casual.plain.glb",
    "valid/Hispanic_M_1_Busi.glb",
    "vrm0_bevy_vrm/cool_loops.vrm",
    "vrm1_mrxz/human_male.vrm",
]
