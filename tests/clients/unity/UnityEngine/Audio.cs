using System;
using System.Collections.Generic;
using System.Linq;

namespace UnityEngine
{
    public enum AudioClipLoadType { DecompressOnLoad, CompressedInMemory, Streaming }
    public enum AudioDataLoadState { Unloaded, Loading, Loaded, Failed }

    public sealed class AudioListener : Behaviour { public static bool pause { get; set; } }

    public sealed class AudioSettings
    {
        public static int outputSampleRate => 48000;
        public static void GetDSPBufferSize(out int bufferLength, out int numBuffers) =>
            (bufferLength, numBuffers) = (Block, 4);

        internal const int Block = 1024;
        internal static bool IsDisabled;

        /// <summary>Samples since the latest block was mixed.</summary>
        internal static double Phase;

        internal static void Mix(float elapsedS)
        {
            for (Phase += elapsedS * outputSampleRate; Phase >= Block; Phase -= Block)
                foreach (AudioSource source in World.Behaviours.OfType<AudioSource>()) source.Mix();
        }
    }

    public sealed class AudioClip : Object
    {
        public int samples => Data.Length / channels;
        public int channels { get; private set; }
        public int frequency { get; private set; }
        public AudioClipLoadType loadType { get; internal set; }
        public AudioDataLoadState loadState => AudioDataLoadState.Loaded;
        public bool LoadAudioData() => true;

        public static AudioClip Create(string name, int lengthSamples, int channels, int frequency, bool stream) =>
            new AudioClip { name = name, Data = new float[lengthSamples * channels], channels = channels, frequency =
                frequency };

        public bool GetData(float[] data, int offsetSamples)
        {
            Array.Copy(Alive(Data), offsetSamples * channels, data, 0, data.Length);
            return true;
        }

        public bool SetData(float[] data, int offsetSamples)
        {
            data.CopyTo(Alive(Data), offsetSamples * channels);
            return true;
        }

        internal float[] Data;
    }

    public sealed class AudioSource : Behaviour
    {
        bool isStarted, isPaused;
        double position;

        public AudioClip clip { get; set; }
        public bool loop { get; set; }
        public bool playOnAwake { get; set; }
        public bool ignoreListenerPause { get; set; }
        public float spatialBlend { get; set; }
        public float minDistance { get; set; }
        public float dopplerLevel { get; set; }
        public bool isPlaying => (isStarted || HasOneShot) && !isPaused;
        public int timeSamples => (int)Math.Max(position, 0);

        public void Play() => PlayDelayed(0);
        public void PlayDelayed(float delay) => (isStarted, isPaused, position) =
            (isActiveAndEnabled && !AudioSettings.IsDisabled, false, -delay * clip.frequency);
        public void Stop() => (isStarted, position) = (false, 0);
        public void Pause() => isPaused = true;
        public void UnPause() => isPaused = false;

        public void GetOutputData(float[] samples, int channel)
        {
            if (Output.Count >= samples.Length)
                Output.CopyTo(Output.Count - samples.Length, samples, 0, samples.Length);
        }

        internal bool HasOneShot;
        internal readonly List<float> Output = new List<float>();

        internal void Mix()
        {
            for (int i = 0; i < AudioSettings.Block; i++)
            {
                bool isHeard = isStarted && !isPaused && !AudioListener.pause;
                Output.Add(isHeard && position >= 0 ? clip.Data[(int)position * clip.channels] : 0);
                if (!isHeard || (position += (double)clip.frequency / AudioSettings.outputSampleRate) < clip.samples)
                    continue;
                if (loop) position -= clip.samples;
                else Stop();
            }
        }

        void OnDisable() => Stop();
    }
}
