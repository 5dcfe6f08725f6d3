using System;
using Kinesic.Core;
using UnityEngine;

namespace Kinesic
{
    /// <summary>
    /// Plays a character's voice through an AudioSource, and reads its clock. The daemon's audio goes into a looping
    /// clip, just ahead of the playhead: a streaming clip adds delay, and a filter's output escapes some lip-sync
    /// tools.
    /// </summary>
    internal sealed class Speaker
    {
        const int Rate = 48000, Block = 1024, Blocks = 192, RingSamples = Block * Blocks;

        readonly float[] block = new float[Block];
        AudioSource source;
        AudioClip ring, playing;
        Line baked;
        Func<double?> bakedClock;
        double originS, latencyS;
        long played, writtenBlocks;
        bool isPaused, isUnheard;

        public static float[] SamplesOf(AudioClip audio)
        {
            if (audio.loadType != AudioClipLoadType.DecompressOnLoad)
                throw new ArgumentException(
                    $"Set the Load Type of {audio.name} to Decompress On Load, so that its samples can be read.");
            audio.LoadAudioData();
            var samples = new float[audio.samples * audio.channels];
            if (audio.loadState != AudioDataLoadState.Loaded || !audio.GetData(samples, 0))
                throw new ArgumentException(
                    $"The samples of {audio.name} are not loaded. Turn off its Load In Background.");
            return samples;
        }

        bool HoldsSource => source != null && playing != null && source.clip == playing;
        bool IsSounding => HoldsSource && (isPaused || source.isPlaying || AudioListener.pause);

        /// <summary>How far the loop has been played, on the player's clock, or null if it is not playing.</summary>
        public double? ReadClock(Player player, float extraLatencyS)
        {
            AudioSettings.GetDSPBufferSize(out int bufferSamples, out int buffers);
            double bufferS = (double)bufferSamples / Math.Max(AudioSettings.outputSampleRate, 8000);
            player.LatencyS = latencyS = bufferS * Math.Max(buffers - 1, 0) + extraLatencyS;
            player.CommittedS = Math.Max(2 * bufferS, 0.03);
            if (baked != null || !IsSounding) return null;
            played += ((source.timeSamples - played) % RingSamples + RingSamples) % RingSamples;
            return originS + (double)played / Rate;
        }

        /// <summary>Plays a baked line's recording, which then is the line's clock.</summary>
        public void Play(AudioSource through, AudioClip audio, Line line, float leadInS)
        {
            Stop();
            if (!through.isActiveAndEnabled) return;
            (source, playing, baked) = (through, audio, line);
            (source.clip, source.loop) = (audio, false);
            source.PlayDelayed(leadInS);
            bool hasBegun = false;
            line.Clock = bakedClock = () =>
            {
                if (baked != line || !IsSounding) return null;
                int samples = source.timeSamples;
                double heardS = leadInS + (double)samples / audio.frequency - latencyS;
                hasBegun |= samples > 0;
                // At 0 it is in the lead-in, or loading, or over while a one-shot keeps the source playing.
                if (samples == 0 && (hasBegun || line.PositionS + Time.unscaledDeltaTime < heardS)) return null;
                return heardS;
            };
        }

        /// <summary>Once a frame, after the player has advanced.</summary>
        /// <param name="wanted">Null if the player has nothing to be heard.</param>
        public void Serve(Player player, AudioSource wanted)
        {
            // A host that brings its own clock also plays the voice.
            if (baked != null && baked.Clock != bakedClock) Stop();
            if (baked is { HasEnded: true })
            {
                // A finished line's recording may have a few samples to go.
                if (baked.Reason != EndReason.Finished) Stop();
                (baked, playing) = (null, null);
            }
            bool hasChanged = player.TakeAudioChange(out double fromS, out double toS);
            if (baked == null)
            {
                if (wanted == null)
                {
                    Stop();
                    isUnheard = false;
                }
                else if (wanted != source || !IsSounding) StartLoop(player, wanted);
                else
                {
                    long first = played / Block;
                    if (hasChanged)
                        Write(player, Math.Max(BlockAt(fromS), first), Math.Min(BlockAt(toS) + 1, writtenBlocks));
                    // What has been played is overwritten, so that it never comes round again.
                    Write(player, Math.Max(writtenBlocks, first), first + Blocks - 1);
                    writtenBlocks = first + Blocks - 1;
                }
            }
            if (!HoldsSource || isPaused == player.Paused) return;
            isPaused = player.Paused;
            if (isPaused) source.Pause();
            else source.UnPause();
        }

        void StartLoop(Player player, AudioSource through)
        {
            Stop();
            if (isUnheard || !through.isActiveAndEnabled) return;
            // Made afresh, since a change of audio device empties clips that scripts made.
            ring = AudioClip.Create("Kinesic voice", RingSamples, 1, Rate, false);
            (source, playing, originS, played, writtenBlocks) = (through, ring, player.NowS, 0, Blocks);
            Write(player, 0, Blocks);
            (source.clip, source.loop) = (ring, true);
            source.Play();
            // With Unity's audio disabled, lines run on the frame clock.
            isUnheard = !IsSounding;
        }

        public void Stop()
        {
            if (HoldsSource)
            {
                source.Stop();
                (source.clip, source.loop) = (null, false);
            }
            if (ring != null) UnityEngine.Object.Destroy(ring);
            (ring, playing, baked, isPaused) = (null, null, null, false);
        }

        long BlockAt(double timeS) => (long)Math.Floor((timeS - originS) * Rate / Block);

        void Write(Player player, long fromBlock, long toBlock)
        {
            for (long index = fromBlock; index < toBlock; index++)
            {
                player.Render(originS + (double)index * Block / Rate, Rate, block);
                ring.SetData(block, (int)(index % Blocks) * Block);
            }
        }
    }
}
