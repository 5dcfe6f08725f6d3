using Kinesic.Core;
using UnityEngine;
using UnityEngine.Playables;

namespace Kinesic.Samples
{
    /// <summary>
    /// Follows a Timeline that plays the voice itself, through pauses and seeks. FMOD and Wwise go the same way.
    /// </summary>
    public sealed class TimelineLine : MonoBehaviour
    {
        public PlayableDirector director;
        public KinesicCharacter character;
        public KinesicClip clip;

        [Tooltip("Where the voice begins on the Timeline.")]
        public double startS;

        Line line;
        double durationS;

        void Start() => durationS = clip.Read().DurationS;

        void Update()
        {
            double positionS = director.time - startS;
            if (positionS <= 0 && line is { HasEnded: false }) character.Interrupt();
            // Short of the very end, where a new line would be over at once.
            if (positionS <= 0 || positionS > durationS - 0.1 || line is { HasEnded: false }) return;
            line = character.Play(clip);
            line.Clock = () => director.time - startS;
        }
    }
}
