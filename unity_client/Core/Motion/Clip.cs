using System;
using System.Collections.Generic;
using System.IO;
using System.Text;

namespace Kinesic.Core
{
    /// <summary>A word, from its start, or a named gesture, at its stroke.</summary>
    public readonly struct Mark
    {
        public readonly string Text;
        public readonly double TimeS;

        public Mark(string text, double timeS)
        {
            Text = text;
            TimeS = timeS;
        }
    }

    /// <summary>A baked .kinesic file. Its frames stay packed until they are shown.</summary>
    public sealed class Clip
    {
        const int Version = 1, MostFrames = 3 * 3600 * Humanoid.Fps;

        readonly byte[] data;
        readonly (int Bone, int Width, float StepRad)[] tracks;
        readonly int framesAt, frameBytes;

        public int Frames { get; }
        public double DurationS => (double)Frames / Humanoid.Fps;
        public IReadOnlyList<Mark> Words { get; }
        public IReadOnlyList<Mark> Cues { get; }

        /// <exception cref="InvalidDataException">The file cannot be used, with the cause.</exception>
        public Clip(byte[] data)
        {
            this.data = data;
            using var reader = new BinaryReader(new MemoryStream(data));
            if (Encoding.ASCII.GetString(reader.ReadBytes(4)) != "KNSC")
                throw new InvalidDataException("it is not a .kinesic clip");
            try
            {
                int version = reader.ReadUInt16(), fps = reader.ReadUInt16();
                if (version != Version) throw new InvalidDataException(
                    $"it is of format {version}, and this Kinesic reads format {Version}");
                uint frames = reader.ReadUInt32(), trackCount = reader.ReadUInt32();
                uint words = reader.ReadUInt32(), cues = reader.ReadUInt32();
                if (fps != Humanoid.Fps || frames == 0 || frames > MostFrames || trackCount > Humanoid.Bones)
                    throw new InvalidDataException(
                        $"it is damaged: it claims {frames} frames of {trackCount} bones at {fps} a second");
                Frames = (int)frames;
                tracks = new (int, int, float)[trackCount];
                for (int i = 0; i < tracks.Length; i++)
                {
                    var (bone, width, stepRad) = tracks[i] =
                        (reader.ReadByte(), reader.ReadByte(), reader.ReadSingle());
                    if (bone >= Humanoid.Bones || width < 1 || width > 2 || !(stepRad > 0 && stepRad < 1))
                        throw new InvalidDataException("its table of tracks is damaged");
                    frameBytes += 3 * width;
                }
                framesAt = Skip(reader, (long)Frames * frameBytes);
                Words = ReadMarks(reader, words, haveEnds: true);
                Cues = ReadMarks(reader, cues, haveEnds: false);
            }
            catch (EndOfStreamException)
            {
                throw new InvalidDataException("it is cut short");
            }
        }

        internal void Read(long frame, Quat[] pose)
        {
            Array.Fill(pose, Quat.Identity);
            int at = framesAt + (int)frame * frameBytes;
            foreach (var (bone, width, stepRad) in tracks)
            {
                var steps = new Vec3(Integer(at, width), Integer(at + width, width), Integer(at + 2 * width, width));
                pose[bone] = Quat.FromRotationVector(steps * stepRad);
                at += 3 * width;
            }
        }

        int Integer(int at, int width) => width == 1 ? (sbyte)data[at] : (short)(data[at] | data[at + 1] << 8);

        List<Mark> ReadMarks(BinaryReader reader, uint count, bool haveEnds)
        {
            var marks = new List<Mark>();
            while (marks.Count < count)
            {
                float timeS = reader.ReadSingle();
                if (haveEnds) reader.ReadSingle();
                uint size = reader.ReadUInt32();
                marks.Add(new Mark(Encoding.UTF8.GetString(data, Skip(reader, size), (int)size), timeS));
            }
            return marks;
        }

        /// <summary>Returns where the skipped bytes begin.</summary>
        static int Skip(BinaryReader reader, long size)
        {
            Stream stream = reader.BaseStream;
            if (size > stream.Length - stream.Position) throw new EndOfStreamException();
            return (int)(stream.Seek(size, SeekOrigin.Current) - size);
        }
    }
}
