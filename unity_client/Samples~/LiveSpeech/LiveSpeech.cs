using System.Collections.Concurrent;
using Kinesic.Core;
using UnityEngine;

namespace Kinesic.Samples
{
    /// <summary>
    /// Connects a streaming text-to-speech service, whose callbacks may come on any thread, to a character.
    /// </summary>
    public sealed class LiveSpeech : MonoBehaviour
    {
        public KinesicCharacter character;
        public int sampleRate = 24000;

        readonly ConcurrentQueue<byte[]> chunks = new ConcurrentQueue<byte[]>();
        Line line;

        /// <summary>Call with each chunk of mono PCM16.</summary>
        public void OnChunk(byte[] pcm16) => chunks.Enqueue(pcm16);

        /// <summary>Call when an utterance is complete.</summary>
        public void OnDone() => chunks.Enqueue(null);

        void Update()
        {
            while (chunks.TryDequeue(out byte[] chunk))
            {
                if (chunk != null) (line ??= character.Speak(sampleRate)).Push(chunk);
                else
                {
                    line?.Close();
                    line = null;
                }
            }
        }
    }
}
