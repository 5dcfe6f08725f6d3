using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Text;
using Kinesic.Core;

/// <summary>The commands of ../README.md, and a few more for what only the C# core does.</summary>
sealed class Probe
{
    const int Rate = 48000;

    readonly TextWriter output;
    readonly Blend blend = new();
    Queue<string> words;
    Session session;
    Connection connection;
    Character character;
    Line newest;
    Retargeter retargeter;
    Placement[] basePose, locals;
    double hostS, pulledFromS;
    double? audioClockS;
    long pulled;
    int clips;

    Probe(TextWriter output) => this.output = output;

    static void Main()
    {
        CultureInfo.CurrentCulture = CultureInfo.InvariantCulture;
        var probe = new Probe(new StreamWriter(Console.OpenStandardOutput()) { NewLine = "\n" });
        using var input = new StreamReader(Console.OpenStandardInput());
        while (input.ReadLine() is string line)
        {
            probe.words = new(line.Split(' '));
            probe.Obey(probe.Word());
            probe.Answer("ok");
            probe.output.Flush();
        }
        probe.connection?.Dispose();
    }

    string Word() => words.Dequeue() is var word && word == "-" ? null : word;
    int Integer() => int.Parse(Word());
    double Number() => double.Parse(Word());
    byte[] Bytes() => Convert.FromHexString(Word() ?? "");
    string Text() => Bytes() is { Length: > 0 } bytes ? Encoding.UTF8.GetString(bytes) : null;
    Vec3 Vector() => new((float)Number(), (float)Number(), (float)Number());
    Quat Rotation() => new((float)Number(), (float)Number(), (float)Number(), (float)Number());
    Placement Transform() => new(Axes.Mirror(Vector()), Axes.Mirror(Rotation()));

    static string Hex(ReadOnlySpan<byte> bytes) => bytes.IsEmpty ? "-" : Convert.ToHexString(bytes);
    static string Hex(string text) => Hex(Encoding.UTF8.GetBytes(text ?? ""));
    static string Show(Quat q) => $"{q.X} {q.Y} {q.Z} {q.W}";
    static string Show(Vec3 v) => $"{v.X} {v.Y} {v.Z}";

    void Answer(params object[] parts) => output.WriteLine(string.Join(' ', parts));
    void AnswerPose(Quat[] pose) => Answer("pose", string.Join(' ', pose.Select(Show)));
    void AnswerPcm(short[] samples) => Answer("pcm", Hex(MemoryMarshal.AsBytes<short>(samples)));
    void Made(Line line) => Answer("line", (newest = line).Name);

    void Obey(string command)
    {
        try
        {
            switch (command)
            {
                case "recode": Answer("message",
                    Hex(MessageWriter.Join(new(MessageReader.Read(Bytes()).Select(MessageWriter.Pack))))); break;
                case "convert": Answer("quat", Show(Axes.Mirror(Rotation()))); break;
                case "address": Answer("address", Connection.ParseAddress(Text(), Text()).AbsoluteUri); break;
                case "session": Begin(new Session()); break;
                case "connect":
                    connection = new Connection { Address = Connection.ParseAddress(Word()) };
                    Begin(connection.Session);
                    break;
                case "opened": session.Opened(); break;
                case "closed": session.Closed("Closed."); break;
                case "receive": session.Receive(Bytes()); break;
                case "character": Subscribe(); break;
                case "say": Made(character.Say(Text())); break;
                case "say_pcm":
                    int rate = Integer();
                    Made(character.Say(Bytes(), rate, 1, Text()));
                    break;
                case "speak": Made(character.Speak(Integer(), 1, Text())); break;
                case "push": newest.Push(Bytes()); break;
                case "close": newest.Close(); break;
                case "interrupt": character.Interrupt(); break;
                case "gesture": character.Gesture(Word()); break;
                case "style": character.Direct("style", Word()); break;
                case "intensity": character.Direct("intensity", Number()); break;
                case "play": Made(character.Play(new Clip(Bytes()), $"clip{++clips}")); break;
                case "pause": character.Player.Paused = Integer() == 1; break;
                case "host":
                    hostS = Number();
                    (newest ?? character.Player.Current).Clock = () => hostS;
                    break;
                case "pull": Pull(Integer()); break;
                case "tick": Tick(Number()); break;
                case "pose": AnswerPose(character.Player.Pose); break;
                case "peek": Peek(Word(), Number()); break;
                case "rig": ReadRig(); break;
                case "set":
                    typeof(Blend)
                        .GetField(Word(), BindingFlags.IgnoreCase | BindingFlags.Public | BindingFlags.Instance)
                            .SetValue(blend, (float)Number());
                    break;
                case "look": blend.LookAt = Axes.Mirror(Vector()); break;
                case "base": basePose = basePose.Select(_ => Transform()).ToArray(); break;
                case "retarget":
                    Retarget(Humanoid.Names.Select(_ => Rotation()).ToArray(), 1);
                    Answer("locals", string.Join(
                        ' ', locals.Select(p => $"{Show(Axes.Mirror(p.Position))} {Show(Axes.Mirror(p.Rotation))}")));
                    break;
                case "bench": Bench(Integer()); break;
                default: throw new InvalidOperationException($"unknown command {command}");
            }
        }
        catch (Exception error) when ((command, error) is ("recode" or "play", InvalidDataException) or (
            "rig", ArgumentException) or ("address", FormatException))
        {
            Answer("refused");
        }
    }

    void Begin(Session begun)
    {
        (session, character, newest, audioClockS, pulled) = (begun, null, null, null, 0);
        session.Token = Word();
        session.Connected += () => Answer("connected");
        session.Disconnected += () => Answer("disconnected");
        session.Error += (code, message) => Answer("error", code ?? "-", Hex(message));
    }

    void Subscribe()
    {
        character = new Character(Word()) { Seed = Word() is string seed
            ? uint.Parse(seed) : null, Idle = Integer() == 1 };
        if (words.Count > 0) character.Audio = Integer() == 1;
        Player player = character.Player;
        player.LineStarted += line => Answer("started", line.Name);
        player.Word += (line, word) => Answer("word", line.Name, Hex(word));
        player.Gesture += (line, name) => Answer("gesture", line.Name, name);
        player.LineEnded += line => Answer("ended", line.Name, line.Reason.ToString().ToLower());
        player.Error += (code, message) => Answer("error", code ?? "-", Hex(message));
        player.Warning += message => Answer("warning", Hex(message));
        session.Add(character);
    }

    void Pull(int count)
    {
        if (audioClockS == null) pulledFromS = character.Player.NowS;
        audioClockS = pulledFromS + (double)pulled / Rate;
        var samples = new float[count];
        character.Player.Render(audioClockS.Value, Rate, samples);
        pulled += count;
        AnswerPcm(Array.ConvertAll(samples, sample => (short)MathF.Round(sample * 32767)));
    }

    void Tick(double elapsedS)
    {
        if (connection != null) connection.Advance(elapsedS);
        else session.Advance(elapsedS);
        character?.Player.Advance(elapsedS, audioClockS);
        connection?.Flush();
        while (connection == null && session.TakeMessage() is byte[] message) Answer("sent", Hex(message));
        Line heard = character?.Player.Current is { HasStarted: true } line ? line : null;
        Answer("state", heard?.Name ?? "-", heard?.PositionS ?? 0, character?.Player.Weight ?? 0);
    }

    void Peek(string name, double positionS)
    {
        IReadOnlyList<Line> lines = character.Player.Lines;
        Line FollowerOf(Line line) => lines.FirstOrDefault(other => other.Follows == line.Name);
        Line line = lines.First(line => line.Name == name);
        while (positionS >= line.EndS && FollowerOf(line) is Line follower)
            (line, positionS) = (follower, positionS - line.EndS);
        var pose = Humanoid.TPose();
        new Sampler().Sample(line, FollowerOf(line), positionS, pose);
        Answer("at", line.Name, positionS, positionS > line.EndS ? 1 : 0);
        AnswerPose(pose);
        long sample = (long)(positionS * line.SampleRate);
        AnswerPcm(sample + 4 <= line.Audio.End ? line.Audio.Slice(sample, 4).ToArray() : []);
    }

    void ReadRig()
    {
        var nodes = new List<(int Parent, int Bone, Placement Local)>();
        while (words.Count > 0) nodes.Add((Integer(), Integer(), Transform()));
        basePose = nodes.Select(node => node.Local).ToArray();
        locals = new Placement[nodes.Count];
        retargeter = new Retargeter(
            new Rig(nodes.Select(node => node.Parent).ToArray(), nodes.Select(node => node.Bone).ToArray(), basePose));
    }

    void Retarget(Quat[] pose, float fade)
    {
        basePose.CopyTo(locals, 0);
        retargeter.Apply(pose, blend, fade, locals);
    }

    void Bench(int count)
    {
        Player player = character.Player;
        (long bytes, long start) = (0, 0);
        for (int i = -count; i < count; i++)
        {
            if (i == 0) (start, bytes) = (Stopwatch.GetTimestamp(), GC.GetAllocatedBytesForCurrentThread());
            player.Advance(1 / 90.0);
            Retarget(player.Pose, player.Weight);
        }
        bytes = GC.GetAllocatedBytesForCurrentThread() - bytes;
        Answer("bench", Stopwatch.GetElapsedTime(start).TotalMicroseconds / count, bytes);
    }
}
