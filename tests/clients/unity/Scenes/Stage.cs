using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Text.Json;
using System.Threading;
using Kinesic;
using Kinesic.Editor;
using Kinesic.Tests;
using UnityEditor.AssetImporters;
using UnityEngine;
using Debug = UnityEngine.Debug;

/// <summary>
/// Runs the scene that the first argument names, in a project folder, and prints its log and findings as JSON.
/// </summary>
static partial class Scenes
{
    const int Rate = 48000;
    const float FrameS = 1 / 60f;

    static readonly Dictionary<string, object> Found = new() { ["log"] = Debug.Messages };
    static Action eachFrame;

    static void Main(string[] arguments)
    {
        foreach (string path in Directory.GetFiles("Assets/Resources", "*.kinesic", SearchOption.AllDirectories))
        {
            var context = new AssetImportContext { assetPath = path };
            new KinesicClipImporter().OnImportAsset(context);
            Resources.Assets.Add((Path.ChangeExtension(Path.GetRelativePath("Assets/Resources", path), null)
                .Replace('\\', '/'), context.mainObject));
        }
        typeof(Scenes).GetMethod(arguments[0], BindingFlags.Static | BindingFlags.NonPublic)
            .Invoke(null, arguments[1..].ToArray<object>());
        World.Stop();
        Console.WriteLine(JsonSerializer.Serialize(Found));
    }

    static void Check(bool holds, [CallerArgumentExpression(nameof(holds))] string claim = null)
    {
        if (!holds) throw new InvalidOperationException($"not so: {claim}\n{string.Join('\n', Debug.Messages)}");
    }

    static void Throws(Action action, string cause)
    {
        string message = "";
        try { action(); }
        catch (Exception error) when (
            error is ArgumentException or InvalidOperationException) { message = error.Message; }
        Check(message.Contains(cause), $"\"{message}\" names {cause}");
    }

    static void Frame(float elapsedS = FrameS)
    {
        World.Frame(elapsedS);
        eachFrame?.Invoke();
    }

    /// <summary>Game time passes without waiting.</summary>
    static void Run(double seconds)
    {
        for (int i = 0; i < seconds / FrameS; i++) Frame();
    }

    /// <summary>Game time passes no faster than real time, as a daemon needs.</summary>
    static void Until(Func<bool> isDone, [CallerArgumentExpression(nameof(isDone))] string claim = null)
    {
        for (var watch = Stopwatch.StartNew(); !isDone(); Frame())
        {
            Check(watch.Elapsed.TotalSeconds < 90, claim);
            Thread.Sleep(16);
        }
    }

    static KinesicCharacter Figure() => StickFigure.Build().gameObject.AddComponent<KinesicCharacter>();

    static Transform Bone(KinesicCharacter character, HumanBodyBones bone) =>
        character.GetComponentsInChildren<Animator>()[0].GetBoneTransform(bone);

    static KinesicConnection Connect(string address)
    {
        var connection = new GameObject("Connection").AddComponent<KinesicConnection>();
        connection.address = address;
        return connection;
    }

    /// <summary>A recording whose level says what time it is in it.</summary>
    static AudioClip Ramp(double seconds, int channels = 1)
    {
        var clip = AudioClip.Create("ramp", (int)(seconds * Rate), channels, Rate, false);
        clip.SetData(
            Enumerable.Range(0, clip.samples * channels).Select(n => (1 + n / channels / 8) / 32767f).ToArray(), 0);
        return clip;
    }

    /// <summary>
    /// The ramp's time at the loudspeaker, which is three blocks behind the mixer, or null in silence.
    /// </summary>
    static double? HeardS(AudioSource source)
    {
        int at = (source?.Output.Count ?? 0) - 3 * AudioSettings.Block + (int)AudioSettings.Phase;
        return at >= 0 && source.Output[at] > 0 ? (source.Output[at] * 32767 - 0.5) * 8 / Rate : null;
    }

    static int[] Levels(IEnumerable<float> samples) =>
        samples.Select(sample => (int)MathF.Round(sample * 32767)).Where(level => level != 0).ToArray();
}
