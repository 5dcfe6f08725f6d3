using System;

namespace Kinesic.Core
{
    /// <summary>
    /// A line's sound at any rate. It keeps no state, so any stretch can be made again after a change.
    /// </summary>
    internal static class Voice
    {
        /// <summary>How far the filter can reach from a sample, at the lowest rate.</summary>
        public const double ReachS = (Lobes + 1) / 8000.0;

        const int Lobes = 6, Phases = 512;
        const double CutFadeS = 0.008;

        static readonly float[] Lanczos = MakeKernel();

        /// <summary>Adds to <c>output</c>, whose first sample is at <c>fromS</c> on the player's clock.</summary>
        public static void Add(Line line, double fromS, int rate, Span<float> output)
        {
            Schedule schedule = line.Schedule;
            Add(line, schedule.EarlierOriginS - fromS, 0, Math.Min(schedule.ResumeS, line.EndS), rate, output);
            Add(line, schedule.OriginS - fromS, schedule.ResumeS, line.EndS, rate, output);
        }

        static void Add(Line line, double originS, double startS, double endS, int rate, Span<float> output)
        {
            if (double.IsInfinity(originS)) return;
            // On a whole sample, so that audio at the output's rate passes untouched. The offset keeps ties from
            // flipping.
            double origin = Math.Floor(originS * rate + 0.4321), step = (double)line.SampleRate / rate;
            double first = Math.Max(origin + Math.Ceiling(startS * rate - 1e-4), 0);
            double end = Math.Min(origin + Math.Ceiling(endS * rate - 1e-4), output.Length);
            for (double n = first; n < end; n++)
            {
                float sample = step == 1
                    ? line.Audio[(long)(n - origin)] : Interpolate(line.Audio, (n - origin) * step, Math.Max(step, 1));
                float gain = line.IsCut ? Curves.Saturate((float)((line.EndS - (n - origin) / rate) / CutFadeS)) : 1;
                output[(int)n] += Math.Clamp(sample * gain / 32767, -1, 1);
            }
        }

        static float Interpolate(Window audio, double centre, double width)
        {
            long first = Math.Max((long)Math.Ceiling(centre - Lobes * width), audio.Start);
            long end = Math.Min((long)(centre + Lobes * width) + 1, audio.End);
            if (first >= end) return 0;
            float sum = 0, stride = (float)(Phases / width), phase = (float)(first - centre) * stride;
            foreach (short sample in audio.Slice(first, (int)(end - first)))
            {
                sum += sample * Lanczos[(int)(Math.Abs(phase) + 0.5f)];
                phase += stride;
            }
            return sum / (float)width;
        }

        static float[] MakeKernel()
        {
            var kernel = new float[Lobes * Phases + 2];
            kernel[0] = 1;
            for (int i = 1; i < Lobes * Phases; i++)
            {
                double x = Math.PI * i / Phases;
                kernel[i] = (float)(Lobes * Math.Sin(x) * Math.Sin(x / Lobes) / (x * x));
            }
            return kernel;
        }
    }
}
