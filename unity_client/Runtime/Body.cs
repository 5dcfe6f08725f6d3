using System;
using System.Collections.Generic;
using System.Linq;
using Kinesic.Core;
using UnityEngine;

namespace Kinesic
{
    /// <summary>Carries poses between a Humanoid's transforms and the retargeter.</summary>
    internal sealed class Body
    {
        const float LookTurnS = 0.15f, LookFadeS = 0.4f;

        Animator animator;
        Avatar avatar;
        Retargeter retargeter;
        Transform head;
        Transform[] nodes;
        Vector3[] parentScales;

        /// <summary>The game's pose, and what was written over it.</summary>
        Placement[] game, written;

        bool hasTried, isPosed;
        float look;

        /// <summary>
        /// Binds when first needed, and again when the avatar changes. Returns a new problem, or null.
        /// </summary>
        public string Bind(Component owner, Animator chosen, bool isNeeded)
        {
            bool isCurrent = animator != null && animator.avatar == avatar && (chosen == null || chosen == animator);
            if (isCurrent && (retargeter == null || head != null)) return null;
            Restore();
            (retargeter, animator) = (null, null);
            if (!isNeeded) return null;
            animator = chosen != null
                ? chosen : owner.GetComponentsInChildren<Animator>().FirstOrDefault(each => each.isHuman);
            avatar = animator != null ? animator.avatar : null;
            try
            {
                if (animator == null || !animator.isHuman)
                    throw new ArgumentException(
                        "it has no Animator with a Humanoid avatar. Set the model's Rig > Animation Type to Humanoid");
                Calibrate();
                hasTried = false;
                return null;
            }
            catch (ArgumentException error)
            {
                string problem = hasTried ? null : $"{owner.name} cannot gesture: {error.Message}.";
                hasTried = true;
                return problem;
            }
        }

        /// <summary>Eases the blend's look toward a target, or away when there is none.</summary>
        public void Look(Transform target, float weight, Blend blend, float elapsedS)
        {
            bool hasTarget = target != null && retargeter != null;
            if (hasTarget)
            {
                Vec3 wanted = ToCore(animator.transform.InverseTransformVector(target.position - head.position)).Unit;
                float share = look > 0 ? 1 - MathF.Exp(-elapsedS / LookTurnS) : 1;
                blend.LookAt += (wanted - blend.LookAt) * share;
            }
            look = Curves.Saturate(look + (hasTarget ? elapsedS : -elapsedS) / LookFadeS);
            blend.LookAtWeight = Curves.Ease(look) * weight;
        }

        public void Pose(Quat[] pose, Blend blend, float fade)
        {
            if (retargeter == null || (fade == 0 && blend.LookAtWeight == 0))
            {
                Restore();
                return;
            }
            ReadGame();
            foreach (int node in retargeter.Read) written[node] = game[node];
            retargeter.Apply(pose, blend, fade, written);
            Write(written);
            isPosed = true;
        }

        /// <summary>
        /// Gives back the game's pose, which a culled Animator, or one with no controller, would not.
        /// </summary>
        public void Restore()
        {
            if (isPosed && Array.TrueForAll(retargeter.Read, node => nodes[node] != null))
            {
                ReadGame();
                Write(game);
            }
            isPosed = false;
        }

        static Vec3 ToCore(Vector3 v) => Axes.Mirror(new Vec3(v.x, v.y, v.z));
        static Quat ToCore(Quaternion q) => Axes.Mirror(new Quat(q.x, q.y, q.z, q.w));

        /// <summary>Unity calls the thumb's three bones what it calls a finger's.</summary>
        static HumanBodyBones UnityBone(string bone) => (HumanBodyBones)Enum.Parse(
            typeof(HumanBodyBones),
                bone.Replace("ThumbProximal", "ThumbIntermediate").Replace("Metacarpal", "Proximal"), true);

        void Calibrate()
        {
            if (!animator.hasTransformHierarchy) AnimatorUtility.DeoptimizeTransformHierarchy(animator.gameObject);
            Transform root = animator.transform;
            Transform[] bones = Array.ConvertAll(Humanoid.Names, bone => animator.GetBoneTransform(UnityBone(bone)));
            var found = new List<Transform>();
            for (int i = -1; i < found.Count; i++)
            {
                Transform parent = i < 0 ? root : found[i];
                for (int child = 0; child < parent.childCount; child++) found.Add(parent.GetChild(child));
            }
            nodes = found.ToArray();
            int[] parents = Array.ConvertAll(nodes, node => found.IndexOf(node.parent));

            // The avatar remembers its T-pose, whatever the character is doing now. Its first entry is the root.
            ILookup<string, SkeletonBone> tPose =
                (avatar.humanDescription.skeleton ?? Array.Empty<SkeletonBone>()).Skip(1).ToLookup(bone => bone.name);
            (game, written, parentScales) =
                (new Placement[nodes.Length], new Placement[nodes.Length], new Vector3[nodes.Length]);
            for (int node = 0; node < nodes.Length; node++)
            {
                int parent = parents[node];
                parentScales[node] = parent < 0
                    ? Vector3.one : Vector3.Scale(parentScales[parent], nodes[parent].localScale);
                SkeletonBone[] named = tPose[nodes[node].name].ToArray();
                Vector3 position = named.Length == 1 ? named[0].position : nodes[node].localPosition;
                Quaternion rotation = named.Length == 1 ? named[0].rotation : nodes[node].localRotation;
                game[node] = new Placement(ToCore(Vector3.Scale(parentScales[node], position)), ToCore(rotation));
            }
            retargeter = new Retargeter(
                new Rig(parents, Array.ConvertAll(nodes, node => Array.IndexOf(bones, node)), game));
            head = bones[Humanoid.Head];
        }

        /// <summary>
        /// A value that is still the one written last frame has not been animated since, and must not pile up.
        /// </summary>
        void ReadGame()
        {
            bool needsPositions = retargeter.Moved.Length > 0;
            foreach (int node in retargeter.Read)
            {
                Quat rotation = ToCore(nodes[node].localRotation), change = rotation.Inverse * written[node].Rotation;
                if (!isPosed || Math.Abs(change.X) + Math.Abs(change.Y) + Math.Abs(change.Z) > 1e-5f)
                    game[node].Rotation = rotation;
                if (!needsPositions) continue;
                Vec3 position = ToCore(Vector3.Scale(parentScales[node], nodes[node].localPosition));
                if (!isPosed || (position - written[node].Position).Length > 1e-5f * position.Length)
                    game[node].Position = position;
            }
        }

        void Write(Placement[] locals)
        {
            foreach (int node in retargeter.Written)
            {
                Quat q = Axes.Mirror(locals[node].Rotation);
                nodes[node].localRotation = new Quaternion(q.X, q.Y, q.Z, q.W);
            }
            foreach (int node in retargeter.Moved)
            {
                Vec3 p = Axes.Mirror(locals[node].Position);
                Vector3 scale = parentScales[node];
                nodes[node].localPosition = new Vector3(p.X / scale.x, p.Y / scale.y, p.Z / scale.z);
            }
        }
    }
}
