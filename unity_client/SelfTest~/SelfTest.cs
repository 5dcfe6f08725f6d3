using System;
using System.Collections;
using System.Collections.Generic;
using System.Linq;
using Kinesic.Core;
using UnityEngine;

namespace Kinesic.Tests
{
    /// <summary>
    /// Checks what only the engine can show: its Humanoid, its audio clock and its sockets. run.py builds it.
    /// </summary>
    public sealed class SelfTest : MonoBehaviour
    {
        const int Rate = 22050;

        readonly List<string> words = new List<string>();
        IEnumerator steps;
        Animator animator;
        KinesicCharacter character;
        float elapsedS;

        void Start() => steps = Steps().GetEnumerator();

        void Update()
        {
            try
            {
                Check((elapsedS += Time.unscaledDeltaTime) < 180, "it finishes in time");
                if (steps.MoveNext()) return;
                Debug.Log("Kinesic self-test passed");
                Application.Quit(0);
            }
            catch (Exception error)
            {
                Debug.LogError($"Kinesic self-test failed: {error.Message}");
                Application.Quit(1);
            }
            enabled = false;
        }

        IEnumerable Steps()
        {
            animator = StickFigure.Build();
            character = animator.gameObject.AddComponent<KinesicCharacter>();
            character.onWord.AddListener(words.Add);
            Vector3 resting = Reach(HumanBodyBones.LeftUpperArm, HumanBodyBones.LeftLowerArm);

            Line line = character.Play("known");
            while (line.PositionS < 0.5 && !line.HasEnded) yield return null;
            Check(Vector3.Angle(Reach(HumanBodyBones.LeftUpperArm, HumanBodyBones.LeftLowerArm),
                new Vector3(0, 0, 1)) < 2, "the left arm points forward");
            Check(Vector3.Angle(Reach(HumanBodyBones.RightUpperArm, HumanBodyBones.RightLowerArm),
                new Vector3(0, -1, 0)) < 2, "the right arm hangs");
            for (float afterS = 0; afterS < 0.7f; afterS += line.HasEnded ? Time.unscaledDeltaTime : 0)
                yield return null;
            Check(Vector3.Angle(Reach(HumanBodyBones.LeftUpperArm, HumanBodyBones.LeftLowerArm), resting) < 0.1f,
                "the pose fades back");

            var holder = new GameObject("Connection");
            holder.SetActive(false);
            var connection = holder.AddComponent<KinesicConnection>();
            (connection.daemonExecutable, connection.daemonOptions) =
                (Environment.GetEnvironmentVariable("KINESIC_EXECUTABLE"), "--backend cpu");
            holder.SetActive(true);
            line = character.Speak(Rate, text: "Testing, one two.");
            line.Push(Enumerable.Range(0, 2 * Rate).Select(n => 0.2f * MathF.Sin(n * 2 * MathF.PI * 220 / Rate))
                .ToArray());
            line.Close();
            var heard = new float[256];
            float loudest = 0;
            for (; !line.HasEnded; loudest = Math.Max(loudest, heard.Max()))
            {
                if (character.audioSource != null) character.audioSource.GetOutputData(heard, 0);
                yield return null;
            }
            Check(line.Reason == EndReason.Finished, "a live line finishes");
            Check(words.Count == 3, "its words fire");
            Check(loudest > 0.01f, "its voice comes out of the AudioSource");

            line = character.Say("This line is cut short long before it can come to its end.");
            while (line.PositionS < 0.3 && !line.HasEnded) yield return null;
            character.Interrupt();
            yield return null;
            Check(line.HasEnded && line.Reason == EndReason.Interrupted, "a line is interrupted");
        }

        Vector3 Reach(HumanBodyBones from, HumanBodyBones to) =>
            animator.GetBoneTransform(to).position - animator.GetBoneTransform(from).position;

        static void Check(bool holds, string claim)
        {
            if (!holds) throw new InvalidOperationException($"it is not so that {claim}");
        }
    }
}
