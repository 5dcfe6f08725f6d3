using System;
using Kinesic.Core;
using UnityEngine;
using UnityEngine.Events;

namespace Kinesic
{
    /// <summary>
    /// Makes a Humanoid gesture as it speaks, over whatever its Animator is playing. Use it from the main thread.
    /// </summary>
    // After most scripts, and before UniVRM's constraints and spring bones.
    [AddComponentMenu("Kinesic/Kinesic Character"), DefaultExecutionOrder(9000), DisallowMultipleComponent]
    public sealed class KinesicCharacter : MonoBehaviour
    {
        const int LongestName = 64;

        [Tooltip("What the daemon and Python call it. Empty means the object's name.")]
        public string characterName = "";

        [Tooltip("Empty means the first Humanoid on or below this object.")]
        public Animator animator;

        [Header("Performance"), Tooltip("Such as calm, excited, angry or sad. Empty leaves it to the daemon.")]
        public string style = "";

        [Range(0, 2)] public float intensity = 1;

        [Tooltip("The same seed gives the same performance. -1 picks one at random.")]
        public int seed = -1;

        [Tooltip("Between lines, play the daemon's idle motion instead of fading to the Animator.")]
        public bool idle;

        [Header("Blend"), Range(0, 1)] public float weight = 1;
        [Range(0, 1)] public float spine = 1, head = 1, leftArm = 1, rightArm = 1, leftFingers = 1, rightFingers = 1;

        [Range(-15, 45), Tooltip("Holds the arms away from a bulky body.")]
        public float armSpacingDeg;

        [Min(0)] public float fadeInS = 0.25f, fadeOutS = 0.5f;
        public Transform lookAt;
        [Range(0, 1)] public float lookAtWeight = 1;

        [Header("Voice"), Tooltip("Empty means the one on this object, which is added if need be.")]
        public AudioSource audioSource;

        [Tooltip("Turn off where FMOD, Wwise or another program plays the daemon's lines.")]
        public bool playAudio = true;

        [Range(-0.2f, 0.5f), Tooltip("Raise it if the motion leads the voice, as with Bluetooth headphones.")]
        public float latencyS;

        [Tooltip("Pause while Time.timeScale is 0.")]
        public bool pauseWithGame = true;

        [Header("Baked lines"), Tooltip("Play(id) looks in this folder of Resources.")]
        public string clipFolder = "Kinesic";

        [Min(0), Tooltip("The --lead-in that the clips were baked with.")]
        public float clipLeadInS;

        [Header("Events")] public UnityEvent<Line> onLineStarted = new UnityEvent<Line>();
        public UnityEvent<Line> onLineEnded = new UnityEvent<Line>();
        public UnityEvent<string> onWord = new UnityEvent<string>(), onGesture = new UnityEvent<string>();
        public UnityEvent<string> onError = new UnityEvent<string>();

        readonly Blend blend = new Blend();
        readonly Body body = new Body();
        readonly Speaker speaker = new Speaker();
        Character character;
        Session session;
        bool isSwitchingOff;

        // Unity would carry these over a script reload, which the objects above do not survive.
        [NonSerialized] string directedStyle = "";
        [NonSerialized] float directedIntensity = 1;

        /// <summary>Stops the voice and the motion where they are.</summary>
        public bool Paused { get; set; }

        /// <summary>The line being heard, or about to be. Null between lines.</summary>
        public Line Current => character?.Player.Current is { Kind: not "idle" } line ? line : null;

        /// <summary>Gestures to text with any [tags], with no voice. Lines wait their turn.</summary>
        public Line Say(string text) => Live().Say(text);

        /// <summary>Plays a recording and gestures to it. Its Load Type must be Decompress On Load.</summary>
        public Line Say(AudioClip audio, string text = null) =>
            Live().Say(Speaker.SamplesOf(audio), audio.frequency, audio.channels, text);

        /// <summary>The same for the bytes of a WAV, FLAC, MP3 or Ogg file.</summary>
        public Line SayFile(byte[] file, string text = null) => Live().SayFile(file, text);

        /// <summary>
        /// A live line: push PCM to it, then close it. With <c>listening</c>, the voice is someone else's.
        /// </summary>
        public Line Speak(int sampleRate, int channels = 1, string text = null, bool listening = false) =>
            Live().Speak(sampleRate, channels, text, listening);

        /// <summary>
        /// Plays a baked line from the clip folder now, with the recording of the same name if there is one.
        /// </summary>
        public Line Play(string lineId)
        {
            string path = $"{clipFolder.Trim().Trim('/', '\\')}/{lineId}".Replace('\\', '/').TrimStart('/');
            var clip = Resources.Load<KinesicClip>(path);
            if (clip == null) throw new ArgumentException($"There is no Resources/{path}.kinesic in the project.");
            return Play(clip, Resources.Load<AudioClip>(path), lineId);
        }

        public Line Play(KinesicClip clip, AudioClip audio = null) => Play(clip, audio, clip.name);

        /// <summary>For UnityEvents in the Inspector, which list only methods that return nothing.</summary>
        public void SayLine(string text) => Say(text);

        public void PlayLine(string lineId) => Play(lineId);

        public void Gesture(string gestureName) => Live().Gesture(gestureName);

        /// <summary>Ends the current line and all that are queued.</summary>
        public void Interrupt() => character?.Interrupt();

        /// <summary>Changes any other field of the direction, such as "valence" or "busy_hand".</summary>
        public void Direct(string field, object value) => Core.Direct(field, value);

        Character Core => character ??= MakeCore();

        Character MakeCore()
        {
            var made = new Character(name);
            made.Player.LineStarted += line => onLineStarted.Invoke(line);
            made.Player.LineEnded += line => onLineEnded.Invoke(line);
            made.Player.Word += (_, word) => onWord.Invoke(word);
            made.Player.Gesture += (_, gesture) => onGesture.Invoke(gesture);
            made.Player.Warning += message => Debug.LogWarning($"Kinesic: {message}", this);
            made.Player.Error += (_, message) => Complain(message);
            return made;
        }

        void OnDisable()
        {
            if (character == null) return;
            session?.Remove(character);
            session = null;
            speaker.Stop();
            body.Restore();
            isSwitchingOff = true;
            try
            {
                character.Player.Stop();
            }
            finally
            {
                isSwitchingOff = false;
            }
        }

        void LateUpdate()
        {
            Join();
            Player player = Core.Player;
            bool isSilenced = AudioListener.pause && !(audioSource != null && audioSource.ignoreListenerPause);
            player.Paused = Paused || isSilenced || (pauseWithGame && Time.timeScale == 0);
            (player.FadeInS, player.FadeOutS) = (fadeInS, fadeOutS);
            player.Advance(Time.unscaledDeltaTime, speaker.ReadClock(player, latencyS));
            // An event's handler may have switched this off.
            if (!isActiveAndEnabled) return;
            speaker.Serve(player, player.HasAudio ? Source() : null);
            if (session != null && KinesicConnection.Active != null) KinesicConnection.Active.Flush();

            (blend.Weight, blend.Spine, blend.Head, blend.ArmSpacingDeg) = (weight, spine, head, armSpacingDeg);
            (blend.LeftArm, blend.RightArm, blend.LeftFingers, blend.RightFingers) =
                (leftArm, rightArm, leftFingers, rightFingers);
            if (body.Bind(this, animator, player.Weight > 0 || lookAt != null) is string problem) Complain(problem);
            body.Look(lookAt, lookAtWeight, blend, player.Paused ? 0 : Time.unscaledDeltaTime);
            body.Pose(player.Pose, blend, player.Weight);
        }

        Line Play(KinesicClip clip, AudioClip audio, string lineId)
        {
            RequireEnabled();
            Line line = Core.Play(clip.Read(), lineId);
            if (audio != null) speaker.Play(Source(), audio, line, clipLeadInS);
            return line;
        }

        Character Live()
        {
            RequireEnabled();
            KinesicConnection.EnsureActive();
            Join();
            return Core;
        }

        /// <summary>
        /// Follows the active connection, which a scene change may replace, and the Inspector's direction.
        /// </summary>
        void Join()
        {
            Session active = KinesicConnection.Active != null ? KinesicConnection.Active.Session : null;
            if (active != session)
            {
                session?.Remove(Core);
                session = active;
                if (active != null)
                {
                    (Core.Name, Core.Seed, Core.Idle, Core.Audio) =
                        (FreeName(), seed < 0 ? (uint?)null : (uint)seed, idle, playAudio);
                    active.Add(Core);
                }
            }
            if (style != directedStyle)
                Direct("style", string.IsNullOrWhiteSpace(style) ? "neutral" : style.Trim().ToLowerInvariant());
            if (!intensity.Equals(directedIntensity)) Direct("intensity", intensity);
            (directedStyle, directedIntensity) = (style, intensity);
        }

        /// <summary>Copies of a prefab have one name, and must not all speak at once.</summary>
        string FreeName()
        {
            string given = characterName.Trim(), wanted = given != "" ? given : name;
            for (int number = 1; ; number++)
            {
                string suffix = number > 1 || wanted == "" ? $" {number}" : "";
                string free = wanted.Substring(0, Math.Min(wanted.Length, LongestName - suffix.Length)) + suffix;
                if (session.Find(free) != null) continue;
                if (given != "" && free != given) Debug.LogWarning(
                    $"Kinesic: the name \"{given}\" is taken or too long, so this is \"{free}\".", this);
                return free;
            }
        }

        AudioSource Source()
        {
            if (audioSource != null || TryGetComponent(out audioSource)) return audioSource;
            audioSource = gameObject.AddComponent<AudioSource>();
            (audioSource.playOnAwake, audioSource.spatialBlend, audioSource.minDistance, audioSource.dopplerLevel) =
                (false, 1, 3, 0);
            return audioSource;
        }

        void RequireEnabled()
        {
            if (isSwitchingOff || !enabled || !gameObject.activeInHierarchy)
                throw new InvalidOperationException($"{name} cannot speak while it is disabled.");
        }

        void Complain(string message)
        {
            Debug.LogError($"Kinesic: {message}", this);
            onError.Invoke(message);
        }
    }
}
