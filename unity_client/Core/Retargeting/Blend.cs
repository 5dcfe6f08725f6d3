namespace Kinesic.Core
{
    /// <summary>How a gesture is laid over the game's pose. Weights run from 0 to 1.</summary>
    public sealed class Blend
    {
        public float Weight = 1;

        /// <summary>The mask. The head includes the neck, and an arm runs from the clavicle to the hand.</summary>
        public float Spine = 1, Head = 1, LeftArm = 1, RightArm = 1, LeftFingers = 1, RightFingers = 1;

        /// <summary>Swings a hanging upper arm away from the body by this much, and a level one not at all.</summary>
        public float ArmSpacingDeg;

        /// <summary>
        /// Turns the neck and head, under the gesture's own nods and whatever <see cref="Weight"/> is.
        /// </summary>
        public float LookAtWeight;

        /// <summary>The direction to look in, in the rig's model space.</summary>
        public Vec3 LookAt;
    }
}
