using System;
using Kinesic.Core;
using UnityEngine;

namespace Kinesic.Samples
{
    /// <summary>Characters take turns, and the others look at whoever is speaking.</summary>
    public sealed class Conversation : MonoBehaviour
    {
        [Serializable]
        public sealed class Turn
        {
            public KinesicCharacter speaker;
            [TextArea] public string text = "";

            [Tooltip("Optional.")] public AudioClip recording;
            [Tooltip("Optional. With it, the turn needs no daemon.")] public KinesicClip baked;
        }

        public Turn[] turns = Array.Empty<Turn>();

        Line line;
        int next;

        void Update()
        {
            if (next == turns.Length || line is { HasEnded: false }) return;
            Turn turn = turns[next++];
            Transform face = turn.speaker.GetComponentsInChildren<Animator>()[0].GetBoneTransform(HumanBodyBones.Head);
            foreach (Turn other in turns)
                if (other.speaker != turn.speaker) other.speaker.lookAt = face;
            line = turn.baked != null ? turn.speaker.Play(turn.baked, turn.recording)
                : turn.recording != null ? turn.speaker.Say(turn.recording, turn.text == "" ? null : turn.text)
                : turn.speaker.Say(turn.text);
        }
    }
}
