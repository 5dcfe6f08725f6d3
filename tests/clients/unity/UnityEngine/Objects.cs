using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using N = System.Numerics;

namespace UnityEngine
{
    public class Object
    {
        string ownName = "";

        public string name { get => this is Component part ? part.gameObject.name : ownName; set => ownName = value; }
        public static void Destroy(Object obj) => World.Doomed.Add(obj);
        public static void DontDestroyOnLoad(Object target) { }

        // As in Unity, a destroyed object equals null.
        public static bool operator ==(Object x, Object y) =>
            ReferenceEquals(x is { IsDestroyed: false } ? x : null, y is { IsDestroyed: false } ? y : null);
        public static bool operator !=(Object x, Object y) => !(x == y);
        public override bool Equals(object other) => this == other as Object;
        public override int GetHashCode() => base.GetHashCode();

        internal bool IsDestroyed;
        internal T Alive<T>(T value) =>
            IsDestroyed ? throw new InvalidOperationException("the object has been destroyed") : value;

        internal void Send(string message)
        {
            if (!World.Methods.TryGetValue((GetType(), message), out MethodInfo method))
                World.Methods[(GetType(), message)] = method =
                    GetType().GetMethod(message, BindingFlags.Instance | BindingFlags.NonPublic);
            method?.Invoke(this, null);
        }
    }

    public class ScriptableObject : Object
    {
        public static T CreateInstance<T>() where T : ScriptableObject => Activator.CreateInstance<T>();
    }

    public sealed class GameObject : Object
    {
        bool isActive = true;

        public GameObject(string name)
        {
            this.name = name;
            transform = AddComponent<Transform>();
        }

        public Transform transform { get; }
        public bool activeInHierarchy =>
            isActive && (transform?.parent == null || transform.parent.gameObject.activeInHierarchy);
        public T GetComponentInParent<T>() => Parts.OfType<T>().FirstOrDefault()
            ?? (transform.parent == null ? default : transform.parent.gameObject.GetComponentInParent<T>());

        public T AddComponent<T>() where T : Component
        {
            var part = (T)Activator.CreateInstance(typeof(T), true);
            part.gameObject = this;
            Parts.Add(part);
            if (part is Behaviour behaviour) World.Behaviours.Add(behaviour);
            World.Refresh();
            return part;
        }

        public void SetActive(bool value)
        {
            isActive = value;
            World.Refresh();
        }

        internal readonly List<Component> Parts = new List<Component>();
        internal IEnumerable<Component> PartsBelow =>
            Parts.Concat(transform.Children.SelectMany(child => child.gameObject.PartsBelow));
    }

    public class Component : Object
    {
        public GameObject gameObject { get; internal set; }
        public Transform transform => Alive(gameObject.transform);
        public T[] GetComponentsInChildren<T>() => gameObject.PartsBelow.OfType<T>().ToArray();
        public bool TryGetComponent<T>(out T component) =>
            (component = gameObject.Parts.OfType<T>().FirstOrDefault()) != null;
    }

    public class Behaviour : Component
    {
        bool isEnabled = true;

        public bool isActiveAndEnabled { get; internal set; }

        public bool enabled
        {
            get => isEnabled;
            set
            {
                isEnabled = value;
                World.Refresh();
            }
        }

        internal bool HasStarted;
    }

    public class MonoBehaviour : Behaviour { }

    public class Transform : Component
    {
        Quaternion rotation = new Quaternion(0, 0, 0, 1);

        public Vector3 localPosition { get; set; }
        public Vector3 localScale { get; set; } = Vector3.one;
        public Transform parent { get; private set; }
        public int childCount => Children.Count;
        public Vector3 position => Alive(Vector3.Of(Matrix.Translation));
        public Transform GetChild(int index) => Children[index];

        public Quaternion localRotation
        {
            get => Alive(rotation);
            set => rotation = N.Quaternion.Normalize(Alive(value).Value) is var q
                ? new Quaternion(q.X, q.Y, q.Z, q.W) : default;
        }

        public void SetParent(Transform parent, bool worldPositionStays) => (this.parent = parent).Children.Add(this);

        public Vector3 InverseTransformVector(Vector3 vector) =>
            N.Matrix4x4.Invert(Matrix, out N.Matrix4x4 inverse)
                ? Vector3.Of(N.Vector3.TransformNormal(vector.Value, inverse)) : default;

        internal readonly List<Transform> Children = new List<Transform>();

        internal N.Matrix4x4 Matrix =>
            N.Matrix4x4.CreateScale(localScale.Value) * N.Matrix4x4.CreateFromQuaternion(rotation.Value)
            * N.Matrix4x4.CreateTranslation(localPosition.Value) * (parent?.Matrix ?? N.Matrix4x4.Identity);
    }

    /// <summary>The player loop, in the order of Unity's manual.</summary>
    internal static class World
    {
        public static readonly List<Behaviour> Behaviours = new List<Behaviour>();
        public static readonly List<Object> Doomed = new List<Object>();
        public static readonly Dictionary<(Type, string), MethodInfo> Methods = new Dictionary<(Type, string),
            MethodInfo>();

        /// <summary>Stands for the Animators, between Update and LateUpdate.</summary>
        public static Action Animate;

        static Behaviour[] InOrder =>
            Behaviours.OrderBy(b => b.GetType().GetCustomAttribute<DefaultExecutionOrder>()?.order ?? 0).ToArray();

        public static void Refresh()
        {
            foreach (Behaviour each in InOrder)
                if (each.isActiveAndEnabled != (each.enabled && each.gameObject.activeInHierarchy))
                    each.Send((each.isActiveAndEnabled ^= true) ? "OnEnable" : "OnDisable");
        }

        public static void Frame(float elapsedS)
        {
            Time.unscaledDeltaTime = elapsedS;
            AudioSettings.Mix(elapsedS);
            foreach (Behaviour each in InOrder.Where(b => b.isActiveAndEnabled && !b.HasStarted))
            {
                each.HasStarted = true;
                each.Send("Start");
            }
            foreach (Behaviour each in InOrder.Where(b => b.isActiveAndEnabled && b.HasStarted)) each.Send("Update");
            Animate?.Invoke();
            foreach (Behaviour each in InOrder.Where(b => b.isActiveAndEnabled && b.HasStarted))
                each.Send("LateUpdate");
            Bury();
        }

        /// <summary>Leaves Play mode with no domain reload, so that statics live on.</summary>
        public static void Stop(bool inReverse = false)
        {
            Doomed.AddRange((inReverse ? InOrder.Reverse() : InOrder).Select(each => each.gameObject));
            Bury();
            Animate = null;
        }

        static void Bury()
        {
            for (int i = 0; i < Doomed.Count; i++)
            {
                if (Doomed[i] is GameObject { IsDestroyed: false } whole)
                {
                    whole.SetActive(false);
                    foreach (Component part in whole.PartsBelow) part.IsDestroyed = part.gameObject.IsDestroyed = true;
                    whole.transform.parent?.Children.RemoveAll(child => child.IsDestroyed);
                    Behaviours.RemoveAll(each => each.IsDestroyed);
                }
                Doomed[i].IsDestroyed = true;
            }
            Doomed.Clear();
        }
    }
}
