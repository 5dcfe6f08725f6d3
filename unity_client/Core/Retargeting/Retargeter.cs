using System;
using System.Collections.Generic;
using System.Linq;
using static Kinesic.Core.Humanoid;

namespace Kinesic.Core
{
    /// <summary>
    /// Lays humanoid poses over a rig's own. Spine, neck and head are added to it, so a seated character stays seated.
    /// Arms and fingers replace it. Hips, legs, eyes and jaw keep it.
    /// </summary>
    public sealed class Retargeter
    {
        const float NeckShareOfLook = 0.4f, MostYawDeg = 70, MostPitchDeg = 40, LetGoFromDeg = 100, LetGoOverDeg = 50;

        readonly Rig rig;
        readonly Strays strays;

        /// <summary>
        /// For each bone, the unmapped nodes that lead to it alone, such as extra vertebrae or metacarpals.
        /// </summary>
        readonly int[][] links = new int[Bones][];

        /// <summary>For each bone, the inverse of the T-pose rotation of the node that it hangs from.</summary>
        readonly Quat[] intoParent = new Quat[Bones];

        /// <summary>For each bone that the rig lacks, the rotation that passes to its children.</summary>
        readonly Quat[] passed = TPose();

        readonly int chest, neckRoot;

        /// <summary>The nodes whose rotations change.</summary>
        public int[] Written { get; }

        /// <summary>The nodes whose positions change too.</summary>
        public int[] Moved => strays.Nodes;

        /// <summary>The nodes whose local transforms must be up to date. They include the written ones.</summary>
        public int[] Read { get; }

        public Retargeter(Rig rig)
        {
            this.rig = rig;
            strays = new Strays(rig);
            chest = rig.NodeAtOrAbove(UpperChest);
            var branches = new int[rig.Parents.Length];
            foreach (int node in rig.Nodes.SelectMany(rig.Upward).Distinct().Where(node => rig.Parents[node] >= 0))
                branches[rig.Parents[node]]++;
            var written = new List<int>(strays.Nodes);
            for (int bone = Spine; bone < Bones; bone++)
            {
                int node = rig.Nodes[bone];
                if (node < 0 || (bone > Head && bone < LeftArm)) continue;
                links[bone] =
                    rig.Upward(strays.Leaders[node]).TakeWhile(n => rig.BoneOf[n] < 0 && branches[n] == 1).ToArray();
                intoParent[bone] = rig.TPose[strays.Leaders[node]].Inverse;
                written.AddRange(links[bone].Append(node));
            }
            int neck = rig.Nodes[Neck] >= 0 ? Neck : Head;
            neckRoot = links[neck].Prepend(rig.Nodes[neck]).Last();
            Written = written.Distinct().OrderBy(node => node).ToArray();
            Read = Written.Union(strays.Involved).Union(rig.Upward(rig.Nodes[Head])).OrderBy(node => node).ToArray();
        }

        /// <param name="pose">55 local rotations.</param>
        /// <param name="fade">Multiplies the blend's weight.</param>
        /// <param name="locals">The game's pose for every node, which becomes the result.</param>
        public void Apply(Quat[] pose, Blend blend, float fade, Placement[] locals)
        {
            float weight = Curves.Saturate(blend.Weight) * fade, lookWeight = Curves.Saturate(blend.LookAtWeight);
            if (weight == 0 && lookWeight == 0) return;
            strays.HangFromLeaders(locals);

            Quat owed = Quat.Identity;
            for (int bone = Spine; bone <= UpperChest; bone++)
                owed = Add(bone, owed * pose[bone].Scaled(weight * Curves.Saturate(blend.Spine)), locals);
            passed[UpperChest] = owed;
            // What a missing chest owes the neck comes before the look, so that it does not spoil the aim.
            if (rig.Nodes[UpperChest] < 0) AddTo(neckRoot, owed, locals);
            if (lookWeight > 0 && blend.LookAt.Length > 0) Look(blend.LookAt, lookWeight, locals);
            owed = Quat.Identity;
            for (int bone = Neck; bone <= Head; bone++)
                owed = Add(bone, owed * pose[bone].Scaled(weight * Curves.Saturate(blend.Head)), locals);

            float spacingRad = blend.ArmSpacingDeg * Curves.RadiansPerDegree;
            ReplaceArm(LeftArm, pose, weight * Curves.Saturate(blend.LeftArm),
                weight * Curves.Saturate(blend.LeftFingers), spacingRad, locals);
            ReplaceArm(RightArm, pose, weight * Curves.Saturate(blend.RightArm),
                weight * Curves.Saturate(blend.RightFingers), spacingRad, locals);
            strays.HangFromParents(locals);
        }

        /// <summary>Returns what is left for the bone's children: all of it, if the rig lacks the bone.</summary>
        Quat Add(int bone, Quat rotation, Placement[] locals)
        {
            if (rig.Nodes[bone] < 0) return rotation;
            Quat share = rotation.Scaled(1f / (links[bone].Length + 1));
            foreach (int link in links[bone]) AddTo(link, share, locals);
            AddTo(rig.Nodes[bone], share, locals);
            return Quat.Identity;
        }

        void AddTo(int node, in Quat rotation, Placement[] locals) =>
            locals[node].Rotation = locals[node].Rotation * rig.TPose[node].Inverse * rotation * rig.TPose[node];

        void ReplaceArm(int arm, Quat[] pose, float armWeight, float fingerWeight, float spacingRad, Placement[] locals)
        {
            for (int part = 0; part < ArmBones; part++)
            {
                int bone = arm + part, parent = ParentOf(bone), node = rig.Nodes[bone];
                Quat rotation = part == UpperArm && spacingRad != 0 ? Spaced(arm, pose, spacingRad) : pose[bone];
                if (rig.Nodes[parent] < 0) rotation = passed[parent] * rotation;
                float weight = part < Thumb ? armWeight : fingerWeight;
                if (node < 0) passed[bone] = rotation;
                else if (weight > 0)
                {
                    foreach (int link in links[bone])
                        Replace(ref locals[link].Rotation, rig.Rest[link].Rotation, weight);
                    Replace(ref locals[node].Rotation, intoParent[bone] * rotation * rig.TPose[node], weight);
                }
            }
        }

        static void Replace(ref Quat rotation, in Quat wanted, float weight) =>
            rotation = weight == 1 ? wanted : Quat.Mix(rotation, wanted, weight);

        static Quat Spaced(int arm, Quat[] pose, float spacingRad)
        {
            float side = arm == LeftArm ? 1 : -1;
            Quat shoulder = pose[arm + Shoulder], upper = shoulder * pose[arm + UpperArm];
            float hanging = Curves.Saturate(-(upper * (Vec3.Left * side)).Y);
            return shoulder.Inverse * Quat.FromRotationVector(Vec3.Forward * (side * spacingRad * hanging)) * upper;
        }

        void Look(Vec3 direction, float weight, Placement[] locals)
        {
            int neck = rig.Nodes[Neck], head = rig.Nodes[Head];
            Quat trunk = ModelRotation(chest, locals) * rig.TPose[chest].Inverse;
            var (yawDeg, pitchDeg) = Angles(trunk.Inverse * (rig.Facing * direction));
            var (nowYawDeg, nowPitchDeg) =
                Angles(trunk.Inverse * ModelRotation(head, locals) * rig.TPose[head].Inverse * Vec3.Forward);
            weight *= 1 - Curves.Ease((Math.Abs(yawDeg) - LetGoFromDeg) / LetGoOverDeg);
            // By yaw and pitch, since the shortest turn would tilt the head.
            Quat wanted = FromAngles(
                Math.Clamp(yawDeg, -MostYawDeg, MostYawDeg), Math.Clamp(pitchDeg, -MostPitchDeg, MostPitchDeg));
            Quat turn = trunk * wanted * FromAngles(nowYawDeg, nowPitchDeg).Inverse * trunk.Inverse;
            if (neck >= 0) TurnInModelSpace(neck, turn.Scaled(weight * NeckShareOfLook), locals);
            TurnInModelSpace(head, turn.Scaled(neck >= 0 ? weight * (1 - NeckShareOfLook) : weight), locals);
        }

        static (float YawDeg, float PitchDeg) Angles(Vec3 v) =>
            (MathF.Atan2(v.X, v.Z) / Curves.RadiansPerDegree,
                MathF.Atan2(v.Y, new Vec3(v.X, 0, v.Z).Length) / Curves.RadiansPerDegree);

        static Quat FromAngles(float yawDeg, float pitchDeg) =>
            Quat.FromRotationVector(Vec3.Up * (yawDeg * Curves.RadiansPerDegree))
            * Quat.FromRotationVector(Vec3.Left * (-pitchDeg * Curves.RadiansPerDegree));

        void TurnInModelSpace(int node, Quat turn, Placement[] locals)
        {
            Quat parent = ModelRotation(strays.Leaders[node], locals);
            locals[node].Rotation = parent.Inverse * turn * parent * locals[node].Rotation;
        }

        Quat ModelRotation(int node, Placement[] locals)
        {
            Quat rotation = Quat.Identity;
            for (; node >= 0; node = strays.Leaders[node]) rotation = locals[node].Rotation * rotation;
            return rig.Facing * rotation;
        }
    }
}
