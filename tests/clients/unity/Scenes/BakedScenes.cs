using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Text.Json;
using Kinesic;
using Kinesic.Core;
using Kinesic.Samples;
using Kinesic.Tests;
using UnityEngine;
using UnityEngine.Playables;

// With no daemon. In the clip "timed", the head's turn says what time it is.
static partial class Scenes
{
    static double ShownS(KinesicCharacter character) =>
        -4 * Math.Asin(Bone(character, HumanBodyBones.Head).localRotation.y);

    static void BakedLinesFollowTheirRecording()
    {
        Resources.Assets.Add(("Kinesic/gate/timed", Ramp(3)));
        KinesicCharacter character = Figure();
        var events = new List<string>();
        character.onLineStarted.AddListener(line => events.Add(line.Name));
        character.onWord.AddListener(events.Add);
        character.onGesture.AddListener(events.Add);
        character.onLineEnded.AddListener(line => events.Add(line.Reason.ToString()));
        Line line = character.Play("gate/timed");
        void RunInStep(double seconds, double leadInS = 0)
        {
            Run(0.4);
            eachFrame = () =>
                Check(Math.Abs(ShownS(character) - leadInS - HeardS(character.audioSource).Value) < 1 / 30.0);
            Run(seconds);
            eachFrame = null;
        }

        foreach (Action<bool> pause in new Action<bool>[] { on => Time.timeScale = on ? 0 : 1, on =>
            AudioListener.pause = on, on => character.Paused = on })
        {
            RunInStep(0.3);
            pause(true);
            Run(0.2);
            double pausedS = ShownS(character);
            Run(1);
            Check(ShownS(character) == pausedS && HeardS(character.audioSource) == null);
            pause(false);
        }
        Run(2);
        Check(line.HasEnded && Math.Abs(ShownS(character)) < 1e-5 && KinesicConnection.Active == null);
        Check(Levels(character.audioSource.Output).SequenceEqual(Levels(Ramp(3).Data)));
        Found["events"] = events.ToArray();

        character.clipLeadInS = 0.5f;
        character.Play("gate/timed");
        Run(0.4);
        Check(HeardS(character.audioSource) == null && ShownS(character) > 0.3);
        RunInStep(0.5, leadInS: 0.5);
        character.Interrupt();
        Run(0.1);
        Check(HeardS(character.audioSource) == null && character.Current == null);

        character.Play("gate/timed").Clock = () => 2;
        Run(1);
        Check(HeardS(character.audioSource) == null && Math.Abs(ShownS(character) - 2) < 0.01);

        // A clip with a tail, on a source that also plays footsteps.
        line = character.Play(Resources.Load<KinesicClip>("Kinesic/gate/timed"), Ramp(1));
        character.audioSource.HasOneShot = true;
        Run(3.3);
        Check(line.HasEnded);

        (character.audioSource.HasOneShot, AudioSettings.IsDisabled) = (false, true);
        line = character.Play("gate/timed");
        Run(3.2);
        Check(line.HasEnded && line.Reason == EndReason.Finished);
        Throws(() => character.Play("gate/nowhere"), "Resources/Kinesic/gate/nowhere.kinesic");
    }

    static void SwitchingOffGivesThePoseBack()
    {
        KinesicCharacter character = Figure();
        Line line = character.Play("gate/timed");
        Run(1);
        character.enabled = false;
        Check(line.HasEnded && ShownS(character) == 0);
        Throws(() => character.Play("gate/timed"), "disabled");

        character.enabled = true;
        character.onWord.AddListener(_ => character.gameObject.SetActive(false));
        line = character.Play("gate/timed");
        Run(1);
        Check(line.HasEnded && ShownS(character) == 0);
    }

    static void AModelMayComeLateAndBeReplaced()
    {
        var character = new GameObject("Holder").AddComponent<KinesicCharacter>();
        character.Play("gate/timed");
        Run(0.4);
        foreach (bool isOptimised in new[] { true, false })
        {
            Animator model = StickFigure.Build();
            model.hasTransformHierarchy = !isOptimised;
            model.transform.SetParent(character.transform, false);
            Run(0.5);
            Check(Math.Abs(ShownS(character) - character.Current.PositionS) < 0.01);
            UnityEngine.Object.Destroy(model.gameObject);
            Run(0.1);
        }
    }

    static void TheHeadTurnsToATargetBetweenLines()
    {
        KinesicCharacter character = Figure();
        // Facing +X, so that the target is 45 degrees to its left.
        character.transform.localRotation = new Quaternion(0, 1, 0, 1);
        character.lookAt = new GameObject("Target").transform;
        character.lookAt.localPosition = new Vector3(2, 1.6f, 2);
        Transform head = Bone(character, HumanBodyBones.Head);
        float OffDeg() => Vector3.Angle(head.InverseTransformVector(new Vector3(1, 0, 1)), new Vector3(0, 0, 1));
        Run(0.05);
        Check(OffDeg() > 35);
        Run(1);
        Check(OffDeg() < 1);
        character.lookAt = null;
        Run(1);
        Check(Math.Abs(OffDeg() - 45) < 0.01);
    }

    static void TheBakedSamplesPlay()
    {
        KinesicCharacter first = Figure(), second = Figure();
        var clip = Resources.Load<KinesicClip>("Kinesic/gate/timed");
        new GameObject("Talk").AddComponent<Conversation>().turns =
            [new() { speaker = first, baked = clip }, new() { speaker = second, baked = clip }];
        Run(1);
        Check(first.Current != null && second.Current == null && second.lookAt == Bone(first, HumanBodyBones.Head));
        Run(3);
        Check(first.Current == null && second.Current != null);

        KinesicCharacter actor = Figure();
        var timeline = new GameObject("Cutscene").AddComponent<TimelineLine>();
        (timeline.director, timeline.character, timeline.clip, timeline.startS) =
            (timeline.gameObject.AddComponent<PlayableDirector>(), actor, clip, 10);
        foreach (var (timeS, shownS) in new[] { (5, 0), (12, 2), (11, 1), (20, 0), (12, 2), (5, 0) })
        {
            timeline.director.time = timeS;
            Run(1);
            Check(Math.Abs(ShownS(actor) - shownS) < 0.01);
        }
    }

    record Node(int Parent, string Bone, float[] Rest, float[] Base, float Scale);

    /// <summary>
    /// Poses the rig in rig.json with the clip "still", over a base pose that is animated, and then is not.
    /// </summary>
    static void ARealRig()
    {
        Node[] nodes = JsonSerializer.Deserialize<Node[]>(File.ReadAllText("rig.json"));
        var root = new GameObject("Rig");
        Transform[] bones = nodes.Select((_, i) => new GameObject($"node{i}").transform).ToArray();
        void Place(Func<Node, float[]> pose)
        {
            foreach (var (bone, v) in bones.Zip(nodes.Select(pose)))
                (bone.localPosition, bone.localRotation) =
                    (new Vector3(v[0], v[1], v[2]), new Quaternion(v[3], v[4], v[5], v[6]));
        }
        float[][] Positions() =>
            bones.Select(bone => new[] { bone.position.x, bone.position.y, bone.position.z }).ToArray();

        foreach (var (bone, node) in bones.Zip(nodes))
        {
            bone.SetParent(node.Parent < 0 ? root.transform : bones[node.Parent], false);
            bone.localScale = new Vector3(node.Scale, node.Scale, node.Scale);
        }
        Place(node => node.Rest);
        root.AddComponent<Animator>().avatar = AvatarBuilder.BuildHumanAvatar(root, new HumanDescription
        {
            human = bones.Zip(nodes, (bone, node) => new HumanBone { boneName = bone.name, humanName = node.Bone })
                .ToArray(),
            skeleton = bones.Prepend(root.transform).Select(b =>
                new SkeletonBone { name = b.name, position = b.localPosition, rotation = b.localRotation }).ToArray(),
        });
        World.Animate = () => Place(node => node.Base);
        var character = root.AddComponent<KinesicCharacter>();
        character.Play("still");
        Run(0.5);
        Found["animated"] = Positions();
        World.Animate = null;
        Run(1);
        Found["culled"] = Positions();

        var lateUpdate = typeof(KinesicCharacter)
            .GetMethod("LateUpdate", BindingFlags.Instance | BindingFlags.NonPublic).CreateDelegate<Action>(character);
        long bytes = GC.GetAllocatedBytesForCurrentThread();
        for (int i = 0; i < 30; i++) lateUpdate();
        bytes = GC.GetAllocatedBytesForCurrentThread() - bytes;
        Found["allocated"] = bytes;
        Run(3);
        Found["afterwards"] = Positions();
    }
}
